"""Configs, one folder for each recipe."""
