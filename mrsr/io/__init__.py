"""Files: images, headers, sidecars, tables and checkpoint metadata."""
