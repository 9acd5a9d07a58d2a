# Learns one speaker from some hundred clips on two CPU cores. Every other config is laid over it.
seed: 1
corpus: {} # The reader's options.
language: en # It chooses the phonemes: pinyin for zh, rules for ko, else espeak-ng.
split: { valid: 0.06, test: 0.1, most_clips: 200 } # Taken from train where the corpus has none.
max_seconds: 30 # Longer clips count as bad.
max_bad_clips: 0.02 # The share that may be left out: no face, too long or damaged.
cache: "" # A folder in which experiments share their face tracks.

pieces: 0 # SentencePiece units; 0 for characters.
model:
  crop: 64 # The central square of the 96x96 crop that is read,
  shrink: 2 # and the pixels that are averaged along each side.
  stem_kernel: 5
  channels: 32 # Of the ResNet's first stage; each later one doubles them.
  stages: 3
  blocks: 1
  width: 128
  heads: 4
  hidden: 256
  encoder_layers: 2
  kernel: 15
  decoder_layers: 1
  phoneme_layers: 1 # Of the phoneme decoder; 0 for no phoneme branch.
  dropout: 0.1
loss: # a(m phoneme CTC + (1-m) phoneme attention) + b(n character CTC + (1-n) attention)
  phoneme_weight: 0.4 # a
  character_weight: 0.6 # b
  phoneme_ctc: 0.7 # m
  character_ctc: 0.5 # n
  label_smoothing: 0.1
distortion:
  jitter: 3 # Pixels by which the crop may move.
  flip: 0 # The chance of a mirror image.
  masked_frames: 0 # The longest span that is blanked in each second.
  contrast: 0.1 # The spread of its logarithm, and of the brightness.
talking_faces:
  kind: resequence # Or sadtalker.
  model: {} # The back end's options.
  count: 12000 # 0 for none.
  recordings: "" # A table of `audio` and `text` to drive the faces with,
  sentences: "" # or a text file. With neither, the training sentences are recombined.
  voice: "" # It speaks sentences, for back ends that need audio. Default: espeak.

training: # The keys mean what they do in conf/s2st/mini.yaml.
  updates: 1800
  batch_size: 24
  max_tokens: 750 # Frames.
  optimizer: adamw
  learning_rate: 0.002
  schedule: cosine
  warmup: 100
  weight_decay: 0.03
  save_every: 100
  options: []
# Each starts from the mean of the previous one's last `averaged` checkpoints. `updates` and
# `learning_rate` are multiples of those above. `mix` says how often an epoch holds each source:
# clips, valid_clips, excerpts, speed, faces and still; max_frames leaves out longer examples.
phases:
  - { updates: 0.2, learning_rate: 1, averaged: 1, mix: { clips: 1, excerpts: 8 } }
  - updates: 0.8
    learning_rate: 1
    averaged: 4
    mix: { clips: 4, speed: 2, faces: 1, still: 0.5 }
  - { updates: 0.2, learning_rate: 0.3, averaged: 2, mix: { clips: 4, speed: 2, still: 0.5 } }

language_model:
  text: "" # A file of more sentences, one on each line.
  model: { embedding: 32, width: 64, heads: 4, hidden: 128, layers: 2, dropout: 0.1 }
  training: # The checkpoint that does best on the validation text is kept.
    updates: 600
    batch_size: 32
    max_tokens: 4000
    optimizer: adamw
    learning_rate: 0.005
    schedule: cosine
    warmup: 50
    weight_decay: 0.1
    save_every: 100
    options: []
search: { beam: 10, ctc_weight: 0.5, lm_weight: 0.3 }
table: false # Also train without speeds, and without faces and phonemes: the paper's table.
