# The published units and vocoder, for a GPU and about 1,000 hours of speech. Never trained at this size.
max_bad_recordings: 0.01
split: { valid: 0.01, test: 0.01, most_pairs: 2000 }
codebook:
  model: utter-project/mHuBERT-147
  features: { encoder: hubert, layer: 11, smoothing: 0 }
  invariant_dimensions: 0
  size: 500
  max_frames: 1000000
speakers:
  encoder: ecapa:speechbrain/spkrec-ecapa-voxceleb
  model: { bands: 80, channels: 1024, attention_channels: 128, vector_width: 192 }
  training: { updates: 100000, batch_size: 128, learning_rate: 0.001, warmup: 2000, save_every: 5000 }
vocoder:
  kind: hifigan # Its default sizes are the published ones.
  adversaries: { discriminator_width: 1024, mel_only_updates: 0 }
  training:
    updates: 500000
    batch_size: 16
    max_tokens: 50000
    optimizer: adam
    learning_rate: 0.0002
    schedule: fixed
    warmup: 1
    weight_decay: 0.01
    save_every: 5000
    options: [--adam-betas, "(0.8,0.99)", --lr-shrink, "0.999", --force-anneal, "1"]
scoring:
  recognisers: [wav2vec2:facebook/wav2vec2-large-960h-lv60-self, whisper:openai/whisper-large-v3]
  trial_sentences: 50
  voice_judge: xvector:microsoft/wavlm-base-plus-sv
