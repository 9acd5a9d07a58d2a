"""Metrics with bootstrap intervals, and the recognisers that let them judge speech."""
