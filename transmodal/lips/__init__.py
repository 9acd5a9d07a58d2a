"""Lip reading: video to text, directly or by way of cluster IDs."""
