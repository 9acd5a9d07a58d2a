# The published translator, for a GPU and about 1,000 hours of speech. Never trained at this size.
split: { valid: 0.01, test: 0.01, most_pairs: 2000 }
max_bad_recordings: 0.01
reordering: { reorderer: "transformers:meta-llama/Llama-3.1-8B-Instruct" }
codebook:
  model: utter-project/mHuBERT-147
  features: { encoder: hubert, layer: 11, smoothing: 0 }
  invariant_dimensions: 0
  size: 500
  max_frames: 1000000
perturbed_copies: 0
translator:
  model:
    width: 512
    heads: 8
    hidden: 2048
    encoder_layers: 12
    decoder_layers: 12
    dropout: 0.3
    convolutional_front: false
  splices: 0
  corruption: { source_mask: 0.3, history_mask: 0, mask_span: 10, unit_swap: 0 }
  training:
    updates: 300000
    batch_size: 512
    max_tokens: 24000
    optimizer: adam
    learning_rate: 0.0005
    schedule: inverse_sqrt
    warmup: 4000
    weight_decay: 0.0001
    save_every: 2000
    options: [--update-freq, "2"]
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
fine_tuning: { rehearsal_pairs: 50000 }
scoring:
  recognisers: [wav2vec2:facebook/wav2vec2-large-960h-lv60-self, whisper:openai/whisper-large-v3]
  trial_sentences: 50
