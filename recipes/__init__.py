"""One numbered stage list for each recipe."""
