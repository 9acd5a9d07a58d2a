"""What the recipes over speech units share."""
