"""Generated patterns, as textures and as sketches: for the demo, benchmarks and training."""
