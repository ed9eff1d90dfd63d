"""Simulated training pairs."""
