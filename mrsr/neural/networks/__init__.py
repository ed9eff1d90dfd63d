"""A file a network."""
