"""Several translators trained alike and compared: the recipe `diffnorm`."""
