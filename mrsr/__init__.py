"""Finer, cleaner MRI scans."""

__version__ = "0.1.0"
