# Runs every stage in seconds. It is for tests, and learns little.
max_frames: 4000
rounds: [{ layer: 0, units: 12, updates: 1 }, { layer: 1, units: 12, updates: 1 }]
codebook: { layer: 2, units: 20 }
convolution_channels: 16
crop_seconds: 1
model: { encoder_layers: 2, encoder_embed_dim: 32, encoder_ffn_embed_dim: 64, final_dim: 16 }
training: { updates: 40, batch_size: 4, warmup: 5, save_every: 20 }
