"""Saliency maps and line drawings from photos."""
