# SGDiff's graph encoder and pre-training, with Stable Diffusion inflated to video. Never trained.
clip: { size: 256, rate: 8, frames: 16, overlap: 4 }
autoencoder: { pretrained: stabilityai/sd-vae-ft-mse, frames: 256 }
encoder: { graph_width: 512, graph_hidden: 512, graph_layers: 6 }
sgclip:
  image_encoder: { kind: vit, model: openai/clip-vit-base-patch32 }
  model: { width: 512, heads: 8 }
  training: &training
    updates: 250000
    batch_size: 64
    optimizer: adamw
    learning_rate: 0.0005
    schedule: cosine
    warmup: 10000
    weight_decay: 0.2
    save_every: 5000
planner:
  model: { width: 512, layers: 6 }
  training: { <<: *training, updates: 100000, batch_size: 128, learning_rate: 0.0003, weight_decay: 0.05 }
denoiser:
  ema_decay: 0.9999
  model: { inflate: stable-diffusion-v1-5/stable-diffusion-v1-5, layout_channels: 64, freeze_encoder: true }
  training:
    { <<: *training, updates: 200000, batch_size: 2, learning_rate: 0.00005, warmup: 1000, weight_decay: 0.01, options: [--amp] }
sampling: { steps: 20, guidance: 3 }
evaluation: { clips: 1000, long_videos: 8 }
