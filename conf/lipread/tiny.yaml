# Runs every stage in seconds. It is for tests, and learns little.
model: { shrink: 4, stem_kernel: 3, channels: 8, stages: 2, width: 32, hidden: 64, encoder_layers: 1 }
talking_faces: { count: 50 }
training: { updates: 20, batch_size: 8, warmup: 2, save_every: 8 }
language_model:
  model: { embedding: 16, width: 32, hidden: 64, layers: 1 }
  training: { updates: 20, warmup: 2, save_every: 10 }
search: { beam: 3 }
