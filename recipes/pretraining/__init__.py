"""The parts of the HuBERT recipe."""
