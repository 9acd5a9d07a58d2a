"""Textless speech-to-speech translation."""
