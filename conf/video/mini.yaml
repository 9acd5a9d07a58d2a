# Learns small, simple videos on two CPU cores. Every other config is laid over it.
seed: 1
corpus: {}
split: { valid: 0.05, test: 0.1, most_videos: 300 } # For splits that the corpus lacks.
clip: { size: 32, rate: 8, frames: 8, overlap: 2 } # Videos are squeezed to a square.

autoencoder:
  pretrained: "" # A diffusers VAE; then nothing below but `frames` counts.
  frames: 12000 # Sampled to train it, and to scale its latents.
  model: { channels: [16, 32, 32], latent_channels: 4 } # Each further level halves the picture.
  training: &training
    updates: 1200
    batch_size: 24
    max_tokens: 1000
    optimizer: muon
    learning_rate: 0.006
    schedule: linear
    warmup: 50
    weight_decay: 0.01
    save_every: 500
    options: []

encoder: { graph_convolution: triplet, graph_width: 64, graph_hidden: 128, graph_layers: 2 }

sgclip:
  image_encoder: { kind: latents, model: "" } # Or kind: vit, with CLIP or DINOv2.
  model: { width: 64, heads: 4 }
  training: { <<: *training, updates: 1200, batch_size: 64, learning_rate: 0.004, weight_decay: 0.1 }

planner:
  model: { width: 64, layers: 3 }
  training: { <<: *training, updates: 3000, batch_size: 128, learning_rate: 0.005, weight_decay: 0.05 }

denoiser:
  ema_decay: 0.99 # 0 for none.
  model:
    inflate: "" # A diffusers image model, whose sizes then replace the next three.
    channels: [32, 64]
    blocks: 1
    heads: 2
    layout_channels: 16 # 0 leaves cross-attention as the only conditioning.
    freeze_encoder: false
  training: { <<: *training, updates: 2400, batch_size: 4, learning_rate: 0.004 }

sampling: { steps: 4, guidance: 1 }
evaluation: { split: test, clips: 300, long_videos: 40, long_frames: 64, i3d: "" }
