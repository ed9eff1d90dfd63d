"""How a scan was acquired, and what kind of image it is."""
