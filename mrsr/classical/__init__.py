"""Methods that need no training and no torch."""
