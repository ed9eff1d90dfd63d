"""Finer, cleaner MRI scans."""

__version__ = "0.2.0"
