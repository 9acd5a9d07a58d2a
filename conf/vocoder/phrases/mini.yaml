# The inverse-STFT generator, on the units of phrases/s2st.
codebook:
  model: openai/whisper-base
  features: { layer: 6, smoothing: 1 }
  invariant_dimensions: 96
  size: 400
  max_frames: 60000
speakers: { encoder: voiceprint }
vocoder:
  kind: istft
  model: { width: 128, unit_layers: 2, frame_layers: 4, segment_frames: 100 }
  adversaries: { discriminator_width: 64, mel_only_updates: 3000 }
  training: { updates: 3600, batch_size: 12, learning_rate: 0.005, warmup: 50, save_every: 500 }
