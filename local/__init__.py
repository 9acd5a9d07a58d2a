"""One reader for each corpus, from its raw layout to a manifest."""
