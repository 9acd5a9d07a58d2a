# The published units, for a GPU and about 1,000 hours of speech. Never trained at this size.
max_bad_recordings: 0.01
split: { valid: 0.01, test: 0.01, most_pairs: 2000 }
codebook:
  model: utter-project/mHuBERT-147
  features: { encoder: hubert, layer: 11, smoothing: 0 }
  invariant_dimensions: 0
  size: 500
  max_frames: 1000000
vocoder:
  model: { width: 512, unit_layers: 6, frame_layers: 6, dropout: 0, fixed_embeddings: false }
  training:
    updates: 200000
    batch_size: 32
    max_tokens: 16000
    learning_rate: 0.001
    warmup: 2000
    save_every: 5000
scoring:
  recognisers: [wav2vec2:facebook/wav2vec2-large-960h-lv60-self, whisper:openai/whisper-large-v3]
  trial_sentences: 50
