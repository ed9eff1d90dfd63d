"""Voxels on a grid, and resampling them."""
