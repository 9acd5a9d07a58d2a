# Runs every stage in seconds and downloads nothing. It is for tests, and learns little.
codebook:
  model: ""
  features: { encoder: mfcc, layer: 0 }
  invariant_dimensions: 0
  size: 40
  max_frames: 5000
speakers:
  model: { channels: 16, attention_channels: 8, vector_width: 8 }
  training: { updates: 10, batch_size: 8, warmup: 2 }
vocoder:
  model: { width: 32, unit_layers: 1, frame_layers: 1 }
  training: { updates: 40, batch_size: 4, warmup: 5, save_every: 20 }
scoring: { recognisers: [] }
