"""Scene graphs to video."""
