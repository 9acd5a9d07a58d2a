"""The web page of `transmodal demo`: one tab for each bundle."""
