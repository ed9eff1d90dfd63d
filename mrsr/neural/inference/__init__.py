"""Running a trained network over a scan."""
