# For the tests.
fit: {trials: 2}
