"""Many scans: finding them, running them, and what goes beside the outputs."""
