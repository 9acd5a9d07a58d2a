corpus: {}
test_share: 0.3  # The last rows of each table.
fit:
  inputs: []     # Every well-filled column that is no target.
  horizon: 0     # Such as 6h.
  trials: 24     # For each target.
  seconds: 110   # The search's budget for each table.
  seed: 1
