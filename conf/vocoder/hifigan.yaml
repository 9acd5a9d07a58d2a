# A narrow HiFi-GAN that two CPU cores can train: its losses fall, but it does not yet speak.
vocoder:
  kind: hifigan
  model: { width: 64, channels: 128, kernels: [3, 7], dilations: [1, 3], duration_width: 64 }
  adversaries: { discriminator_width: 64, mel_only_updates: 100 }
  training:
    updates: 700
    batch_size: 6
    optimizer: adam
    learning_rate: 0.001
    weight_decay: 0.01
    save_every: 100
    options: [--adam-betas, "(0.8,0.99)"]
