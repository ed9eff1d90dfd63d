"""Finding how anatomy moved between scans, and between the slices of one."""
