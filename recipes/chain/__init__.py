"""The parts of the chain recipe."""
