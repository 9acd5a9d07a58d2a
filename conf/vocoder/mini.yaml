# Learns open-vocabulary speech on two CPU cores. Every other config is laid over this one.
# The keys mean what they do in conf/s2st/mini.yaml.
seed: 1
corpus: {}
split: { valid: 0.08, test: 0.15, most_pairs: 200 }
max_seconds: 60
max_bad_recordings: 0

codebook:
  model: openai/whisper-small
  features: { encoder: whisper, layer: 7, smoothing: 0, collapse: true }
  invariant_dimensions: 128
  size: 2000
  max_frames: 120000

speakers:
  encoder: ecapa
  model: { bands: 40, channels: 64, attention_channels: 32, vector_width: 32, keep_timbre: true }
  training:
    updates: 500
    batch_size: 32
    max_tokens: 1000
    optimizer: adam
    learning_rate: 0.004
    schedule: linear
    warmup: 20
    weight_decay: 0.01
    save_every: 250
    options: []

vocoder:
  kind: source-filter
  model: { width: 128, unit_layers: 2, frame_layers: 3, dropout: 0.25, fixed_embeddings: true }
  adversaries: { discriminator_width: 64, mel_only_updates: 1000 }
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
  voice_judge: "" # A speaker encoder, KIND:MODEL. Empty for one fitted to the training speech.
