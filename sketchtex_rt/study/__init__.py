"""Perceptual studies: what people find alike, and the sketches that they draw."""
