# The VII-BUPT system on the CNVSRC baseline (250M parameters), for GPUs. Never trained at this size.
# The paper gives neither the loss weights nor the lengths of its phases; those here are guesses.
split: { valid: 0.01, test: 0.01, most_clips: 2000 }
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
  encoder_layers: 12
  kernel: 31
  decoder_layers: 6
  phoneme_layers: 6
loss: { phoneme_weight: 0.3, character_weight: 0.7, phoneme_ctc: 0.1, character_ctc: 0.1 }
distortion: { jitter: 4, masked_frames: 9, contrast: 0 }
# For the paper's own: kind: sadtalker, model: {folder: ..., python: ...}, and CN-CVS as recordings.
talking_faces: { count: 250000 }
training:
  updates: 200000
  batch_size: 64
  max_tokens: 1000 # For each GPU.
  learning_rate: 0.001
  warmup: 10000
  save_every: 4000
phases: # Short clips, without which it converges badly; then the paper's three.
  - { updates: 0.25, learning_rate: 0.2, averaged: 10, mix: { excerpts: 2, max_frames: 100 } }
  - { updates: 1, learning_rate: 1, averaged: 10, mix: { faces: 0.73 } } # 272 of 372 hours.
  - { updates: 0.5, learning_rate: 0.3, averaged: 5, mix: { valid_clips: 1, faces: 0.73 } }
  - { updates: 0.5, learning_rate: 0.3, averaged: 5, mix: { valid_clips: 1, faces: 1, speed: 1 } }
language_model:
  model: { embedding: 128, width: 512, heads: 8, hidden: 2048, layers: 16 }
  training:
    updates: 50000
    batch_size: 256
    max_tokens: 16000
    learning_rate: 0.001
    warmup: 4000
    save_every: 2000
search: { beam: 40, ctc_weight: 0.3 }
