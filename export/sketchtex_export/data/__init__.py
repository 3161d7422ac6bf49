"""Training examples: from files, traced, and generated."""
