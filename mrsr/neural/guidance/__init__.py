"""Detail between the slices of a scan, borrowed from a sharp scan in another contrast."""
