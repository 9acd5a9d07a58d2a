# Learns a small world on two CPU cores. Every other config is laid over it.
seed: 1
corpus: {}
# Proportions of the images. The first four are the paper's.
partitions: { paired: 2, unpaired: 7, speech_only: 10, image_only: 10, text_only: 0, valid: 3, test: 3 }
media:
  language: en
  voices: ["espeak:en-us"]
  pace_spread: 0.15
  captions: 1 # The most that are trained on, of each image.
  image_size: 32
model:
  bands: 40
  asr_units: 128
  asr_layers: 1
  tts_units: 128
  tts_layers: 1
  tts_reduction: 4
  text_units: 64
  resnet: "" # A pretrained ResNet, whose sizes then replace the next key.
  resnet_channels: [16, 32]
  dropout: 0.1
training: # Each step sets its own `updates`, and each loop its own size.
  updates: 1
  batch_size: 1
  max_tokens: 1000
  optimizer: muon
  learning_rate: 0.015
  schedule: linear
  warmup: 30
  weight_decay: 0.05
  save_every: 200
  options: []
pool_size: 128 # Images that the retriever chooses among, within a loop.

# Each step starts from the one before and keeps its loops, so paired data is always replayed.
# A loop draws `size` examples for each update, and learns from the most confident share `keep`.
paired:
  updates: 700
  learning_rate: 1
  loops:
    - { data: paired, path: [asr], size: 12 }
    - { data: paired, path: [tts], size: 8 }
    - { data: paired, path: [captioner], size: 16 }
    - { data: paired, path: [retriever], size: 24 }
unpaired:
  updates: 400
  learning_rate: 0.7
  loops:
    - { data: unpaired_speech, path: [asr, tts], size: 8, keep: 0.5, weight: 0.3 }
    - { data: unpaired_text, path: [tts, asr], size: 16, keep: 0.9, weight: 2 }
    - { data: unpaired_image, path: [captioner, retriever], size: 16, keep: 0.75, weight: 0.5 }
    - { data: unpaired_text, path: [retriever, captioner], size: 24, keep: 0.5 }
single:
  updates: 700
  learning_rate: 0.5
  loops:
    - { data: text_only, path: [tts, asr], size: 8, keep: 0.9 }
    - { data: text_only, path: [retriever, captioner], size: 16, keep: 0.5 }
    - { data: speech_only, path: [asr, tts], size: 8, keep: 0.5, weight: 0.3 }
    - { data: speech_only, path: [asr, retriever, captioner], size: 16, keep: 0.5 }
    - { data: image_only, path: [captioner, retriever], size: 16, keep: 0.75, weight: 0.5 }
    - { data: image_only, path: [captioner, tts, asr], size: 16, keep: 0.9, weight: 2 }

yardsticks: true # Also train the control and the all-paired system.
beam: 3
scored: test
