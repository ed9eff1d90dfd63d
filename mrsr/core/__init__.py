"""Volumes, grids, files and the acquisition operator."""
