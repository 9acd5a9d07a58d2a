# Learns from about a thousand pairs on two CPU cores. Every other config is laid over this one.
seed: 1
corpus: {} # Options of the corpus's reader.
split: { valid: 0.04, test: 0.1, most_pairs: 1000 } # Only for splits that the corpus lacks.
max_seconds: 60 # Of one recording.
max_bad_recordings: 0 # The share that may be unreadable, silent or too long, and is left out.

reordering: # Adds training pairs whose sides run in the same word order.
  reorderer: "" # parser, openai:MODEL or transformers:MODEL; empty for none.
  orders: { en: svo, es: svo, fr: svo, zh: svo, ko: sov, ja: sov, tr: sov }
  voices: # Taken in turn. A language that is not listed gets espeak-ng's voice.
    en: ["piper:en_US-ljspeech-medium"]
    ko: ["espeak:ko+m1", "espeak:ko+f2"]

codebook:
  model: openai/whisper-base
  features: { encoder: whisper, layer: 6, smoothing: 1, collapse: true }
  invariant_dimensions: 96
  size: 400
  max_frames: 60000
perturbed_copies: 1 # Of each training recording, as further sources for the translator.

diffnorm: # With translator.normalised.
  vae:
    model: { width: 128, heads: 4, convolution_layers: 2, attention_layers: 1, latent: 16 }
    training: &diffnorm_training
      updates: 400
      batch_size: 32
      max_tokens: 6000
      optimizer: muon # Or adam, or adamw, which is the same but quicker.
      learning_rate: 0.01
      schedule: linear # Or cosine, inverse_sqrt or fixed.
      warmup: 30
      weight_decay: 0.05
      save_every: 250
      options: []
  diffusion:
    model: { width: 128, heads: 4, convolution_layers: 3, attention_layers: 2, steps: 200 }
    training: { <<: *diffnorm_training, updates: 1200 }
  denoising: { starts: [50, 100, 130, 160, 180], temperatures: [1, 0.5, 0], stride: 10 }

translator:
  model:
    width: 128
    heads: 4
    hidden: 256
    encoder_layers: 2
    decoder_layers: 2
    dropout: 0
    convolutional_front: true
    source: units # Or filterbanks, or features.
    conformer: false
    decoder: autoregressive # Or cmlm, or ctc.
    null_share: 0.15
    slots: 6
    glancing: 1
  corruption: { source_mask: 0.15, history_mask: 0.25, mask_span: 3, unit_swap: 0.15 }
  label_smoothing: 0.1
  pieces: 0 # Common runs of units to treat as one token.
  distil: false # Train a parallel decoder on the output of an autoregressive one.
  splices: 12 # With distil: new sources to make from each training source.
  bigram_share: 0.3 # Of a ctc's updates, the last, which match bigrams in any order.
  normalised: false # Train on target units that DiffNorm has normalised.
  target: "" # The one language to translate into; empty for all.
  training:
    updates: 2400
    batch_size: 32
    max_tokens: 6000
    optimizer: muon
    learning_rate: 0.01
    schedule: linear
    warmup: 50
    weight_decay: 0.1
    save_every: 250
    options: [] # Further words for fairseq-train.

speakers:
  encoder: voiceprint # Or ecapa:MODEL; `ecapa` alone is trained on the corpus, as set below.
  model: { bands: 40, channels: 64, attention_channels: 32, vector_width: 32, keep_timbre: true }
  training:
    updates: 500
    batch_size: 32
    max_tokens: 1000
    optimizer: adam
    learning_rate: 0.004
    schedule: linear
    warmup: 20
    weight_decay: 0.01
    save_every: 250
    options: []

vocoder:
  kind: source-filter # Or istft, or hifigan. Another kind starts from its own default `model`.
  model: { width: 128, unit_layers: 3, frame_layers: 3, borrowed_voices: 0.4 }
  adversaries: { discriminator_width: 64, mel_only_updates: 1000 } # For istft and hifigan.
  training:
    updates: 1500
    batch_size: 12
    max_tokens: 3000
    optimizer: muon
    learning_rate: 0.01
    schedule: linear
    warmup: 30
    weight_decay: 0.05
    save_every: 250
    options: []

fine_tuning: # With --init.
  learning_rate_factor: 0.5
  rehearsal_pairs: 500 # Spoken by the earlier model, for each of its language pairs that is absent.

beam: 5
decoding: { iterations: 10, guidance: 0 } # Of a cmlm.

scoring:
  # For each language, the first that reads the validation recordings well; else the best.
  recognisers: [wav2vec2:facebook/wav2vec2-base-960h, whisper:openai/whisper-base]
  trial_sentences: 12
  good_cer: 10
  usable_cer: 30 # Above this, outputs are judged by their units alone.
