# The published speech-to-unit models, laid over conf/s2st/paper.yaml. Never trained at this size.
reordering: { reorderer: "" }
codebook: { size: 1000 }
diffnorm:
  vae:
    model: { width: 768, heads: 8, convolution_layers: 6, attention_layers: 6, latent: 128 }
    training: &published
      updates: 200000
      batch_size: 512
      max_tokens: 15000
      optimizer: adam
      learning_rate: 0.0005
      schedule: inverse_sqrt
      warmup: 10000
      weight_decay: 0
      save_every: 2000
      options: [--clip-norm, "2"]
  diffusion:
    model: { width: 512, heads: 8, convolution_layers: 32, attention_layers: 12 }
    training: { <<: *published, updates: 2000000, max_tokens: 12000, learning_rate: 0.0001 }
  denoising: { starts: [50, 100, 120, 150], stride: 1 }
translator:
  model: { source: filterbanks, conformer: true, decoder_layers: 6, dropout: 0.1, slots: 4 }
  corruption: { source_mask: 0.15 }
  label_smoothing: 0.2
  bigram_share: 0.05
  training: { updates: 400000, max_tokens: 20000, warmup: 10000, options: [--update-freq, "2", --clip-norm, "10"] }
timed_sentences: 200
