"""Speech as the cluster IDs of a frozen encoder, and those as text."""
