# The paper's translator, for 30 hours of LRS3; --set translator.units=1024 gives its wider one.
# Give .km files, or an imported AV-HuBERT as encoder.model. Never trained at this size.
split: { valid: 0.04, test: 0.04, most_clips: 1200 }
clusters: 2000
max_frames: 270000
pretraining: # AV-HuBERT Base, if there is neither.
  labels: 1000
  window: 500
  distortion: { jitter: 4, flip: 0.5, contrast: 0 }
  model:
    crop: 88
    shrink: 1
    stem_kernel: 7
    channels: 64
    stages: 4
    blocks: 2
    width: 768
    heads: 12
    hidden: 3072
    layers: 12
    position_kernel: 128
    final_width: 256
    dropout: 0.1
  training:
    updates: 400000
    batch_size: 32
    optimizer: adamw
    learning_rate: 0.002
    warmup: 32000
    save_every: 10000
substitution: 0
translator: { units: 500, layers: 2, dropout: 0.1, ctc_share: 0.3 }
training:
  updates: 50000
  batch_size: 256
  max_tokens: 40000
  optimizer: adam
  learning_rate: 0.001
  schedule: fixed
  weight_decay: 0
  save_every: 500
  options: [--patience, "10"]
search: { ctc_weight: 0.3 }
