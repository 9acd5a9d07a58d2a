# Learns open-vocabulary speech on two CPU cores. Every other config is laid over this one.
# The keys mean what they do in conf/s2st/mini.yaml.
seed: 1
corpus: {}
split: { valid: 0.08, test: 0.15, most_pairs: 200 }
max_seconds: 60
max_bad_recordings: 0

codebook:
  model: openai/whisper-base
  features: { encoder: whisper, layer: 4, smoothing: 0, collapse: true }
  invariant_dimensions: 96
  size: 2000
  max_frames: 120000

vocoder:
  kind: source-filter
  model: { width: 128, unit_layers: 2, frame_layers: 3, dropout: 0.25, fixed_embeddings: true }
  training:
    updates: 1400
    batch_size: 12
    max_tokens: 3000
    optimizer: muon
    learning_rate: 0.01
    schedule: linear
    warmup: 30
    weight_decay: 0.05
    save_every: 250
    options: []

fine_tuning: { learning_rate_factor: 0.5 }

scoring:
  recognisers: [wav2vec2:facebook/wav2vec2-base-960h, whisper:openai/whisper-base]
  trial_sentences: 8
  good_cer: 10
  usable_cer: 30
