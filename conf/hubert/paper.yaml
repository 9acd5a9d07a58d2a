# HuBERT Base, for GPUs and about 1,000 hours of speech. Never trained at this size.
split: { valid: 0.01, test: 0.01, most_pairs: 2000 }
max_bad_recordings: 0.01
max_frames: 1000000
rounds:
  - { layer: 0, units: 100, updates: 0.625 }
  - { layer: 6, units: 500, updates: 1 }
  - { layer: 9, units: 500, updates: 1 }
codebook: { layer: 11, units: 500 }
convolution_channels: 512
crop_seconds: 15.625
unmasked_weight: 0
feature_penalty: 10
model:
  encoder_layers: 12
  encoder_embed_dim: 768
  encoder_ffn_embed_dim: 3072
  encoder_attention_heads: 12
  layer_norm_first: false
  conv_pos: 128
  final_dim: 256
  dropout: 0.1
  attention_dropout: 0.1
  dropout_input: 0.1
  encoder_layerdrop: 0.05
  feature_grad_mult: 0.1
  mask_prob: 0.8
training:
  updates: 400000
  batch_size: 64
  max_tokens: 1400000 # For each GPU. The published run had 32; --update-freq makes up for fewer.
  learning_rate: 0.0005
  warmup: 32000
  save_every: 5000
  options: [--adam-eps, "1e-6"]
