"""What each command computes, from volumes to volumes."""
