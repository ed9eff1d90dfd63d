"""The commands: parse, read, call, write."""
