"""Finer, cleaner MRI scans."""

__version__ = "0.3.0"
