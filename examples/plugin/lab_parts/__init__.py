"""A corpus, a vocoder and a criterion for transmodal, in a package of their own."""
