# The source gives no search size; this is a long one.
fit: {trials: 200, seconds: 3600}
