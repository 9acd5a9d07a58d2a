# Learns one speaker from some hundred clips on two CPU cores. Every other config is laid over it.
# The keys down to `cache`, and `training`, mean what they do in conf/lipread/mini.yaml.
seed: 1
corpus: {}
language: en
split: { valid: 0.06, test: 0.1, most_clips: 200 }
max_seconds: 30
max_bad_clips: 0.02
cache: ""

# kind: avhubert, speech (model: KIND:NAME) or dct. An avhubert without a model means the corpus's
# own .km files or, if it has none, the one of `pretraining`. Layer 0 takes the clusters that
# AV-HuBERT predicts; any other layer is clustered by k-means.
encoder: { kind: avhubert, model: "", layer: 0 }
clusters: 200 # Of k-means.
max_frames: 30000 # Sampled for k-means.
noise: { snr: 0 } # Decibels of speech over babble, in the noisy conditions.

pretraining: # It sees no text: it predicts the clusters of the teacher, which hears clean sound.
  teacher: { kind: speech, model: "whisper:openai/whisper-base", layer: 4 }
  labels: 200
  window: 50 # The most frames taken from a clip.
  distortion: { jitter: 3, flip: 0, masked_frames: 0, contrast: 0.1 }
  model:
    crop: 64
    shrink: 2
    stem_kernel: 5
    channels: 16
    stages: 3
    blocks: 1
    width: 128
    heads: 4
    hidden: 256
    layers: 2
    position_kernel: 15
    final_width: 64
    dropout: 0
  training:
    updates: 2000
    batch_size: 8
    max_tokens: 1000
    optimizer: muon
    learning_rate: 0.004
    schedule: cosine
    warmup: 50
    weight_decay: 0.05
    save_every: 250
    options: []

substitution: 0.1 # The share of training IDs that are replaced at random.
translator: { units: 128, layers: 1, dropout: 0.2, ctc_share: 0.5, smoothing: 0.1 }
training: # The checkpoint that does best on the validation clips is kept.
  updates: 1800
  batch_size: 32
  max_tokens: 4000
  optimizer: adamw
  learning_rate: 0.005
  schedule: cosine
  warmup: 50
  weight_decay: 0.05
  save_every: 200
  options: []
search: { beam: 15, ctc_weight: 0.5, lm_weight: 0 } # CTC is what stops repetitions.
