# Runs every stage in seconds and downloads nothing. It is for tests, and learns little.
codebook:
  model: ""
  features: { encoder: mfcc, layer: 0 }
  invariant_dimensions: 0
  size: 40
  max_frames: 5000
diffnorm:
  vae:
    model: { width: 32, heads: 2, convolution_layers: 1, latent: 8 }
    training: &brief { updates: 60, batch_size: 8, warmup: 5, save_every: 20 }
  diffusion:
    model: { width: 32, heads: 2, convolution_layers: 1, attention_layers: 1 }
    training: *brief
  denoising: { starts: [20, 60] }
translator:
  splices: 2
  model: { width: 32, heads: 2, hidden: 64, encoder_layers: 1, decoder_layers: 1 }
  training: { updates: 60, batch_size: 8, warmup: 5, save_every: 20 }
vocoder:
  model: { width: 32, unit_layers: 1, frame_layers: 1 }
  training: { updates: 40, batch_size: 4, warmup: 5, save_every: 20 }
fine_tuning: { rehearsal_pairs: 8 }
beam: 2
scoring: { recognisers: [], trial_sentences: 2 }
