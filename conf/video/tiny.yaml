# For the tests.
autoencoder: { frames: 200, model: { channels: [8, 8, 8] }, training: { updates: 4, batch_size: 4 } }
encoder: { graph_width: 16, graph_hidden: 16, graph_layers: 1 }
sgclip: { model: { width: 16 }, training: { updates: 4, batch_size: 8 } }
planner: { model: { width: 16, layers: 1 }, training: { updates: 4, batch_size: 8 } }
denoiser: { model: { channels: [8, 8], layout_channels: 4 }, training: { updates: 4, batch_size: 2 } }
sampling: { steps: 2 }
evaluation: { clips: 6, long_videos: 2, long_frames: 16 }
