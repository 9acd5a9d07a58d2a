# Learns from half an hour of speech on two CPU cores. Every other config is laid over this one.
# The keys down to max_bad_recordings, and `training`, mean what they do in conf/s2st/mini.yaml.
seed: 1
corpus: {}
split: { valid: 0.08, test: 0.1, most_pairs: 200 }
max_seconds: 60
max_bad_recordings: 0

alignments: "" # A CTM file of words or phones, where the corpus brings none.
max_frames: 60000 # Sampled for each k-means.
rounds: # Each trains a new model, on clusters of the previous one's layer. Layer 0 is MFCC.
  - { layer: 0, units: 50, updates: 1 } # Updates are multiples of training.updates.
  - { layer: 2, units: 100, updates: 1 }
codebook: { layer: 3, units: 100 } # The units of the finished model.

convolution_channels: 32
crop_seconds: 2
unmasked_weight: 0.5 # Of the loss on frames that are not masked.
feature_penalty: 0
model: # fairseq's options.
  encoder_layers: 3
  encoder_embed_dim: 128
  encoder_ffn_embed_dim: 256
  encoder_attention_heads: 4
  extractor_mode: default
  layer_norm_first: true
  conv_pos: 32
  final_dim: 32
  dropout: 0
  attention_dropout: 0
  dropout_input: 0
  encoder_layerdrop: 0
  feature_grad_mult: 1
  mask_prob: 0.65
  mask_length: 10
training:
  updates: 2000
  batch_size: 8
  max_tokens: 400000 # Samples.
  optimizer: adam
  learning_rate: 0.003
  schedule: linear
  warmup: 100
  weight_decay: 0.01
  save_every: 250
  options: []
