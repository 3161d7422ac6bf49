"""Fitting heads and SimNets."""
