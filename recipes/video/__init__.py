"""The parts of the video recipe."""
