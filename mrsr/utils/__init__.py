"""Errors, option checks, and the resources of the machine."""
