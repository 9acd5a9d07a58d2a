"""Textless speech-to-speech translation, from parallel speech to a scored bundle."""
