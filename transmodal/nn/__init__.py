"""Network blocks that every system shares."""
