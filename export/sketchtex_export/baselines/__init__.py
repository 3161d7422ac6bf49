"""The methods that the first paper compares, and its four tables."""
