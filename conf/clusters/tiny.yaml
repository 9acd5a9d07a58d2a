# Runs every stage in seconds. It is for tests, and learns little.
clusters: 30
max_frames: 3000
pretraining:
  teacher: { model: mfcc, layer: 0 }
  labels: 30
  model: { shrink: 4, stem_kernel: 3, channels: 8, stages: 2, width: 32, hidden: 64, layers: 1 }
  training: { updates: 20, warmup: 2, save_every: 10 }
translator: { units: 32, layers: 1 }
training: { updates: 20, warmup: 2, save_every: 10 }
search: { beam: 3 }
