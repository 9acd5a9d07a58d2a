# The paper gives the components but not their sizes, so these are usual ones. Never trained.
partitions: { valid: 1, test: 1 }
media: { voices: ["piper:en_US-ljspeech-medium"], pace_spread: 0, captions: 5, image_size: 224 }
model:
  { bands: 80, asr_units: 512, asr_layers: 3, tts_units: 1024, tts_layers: 2, tts_reduction: 2, text_units: 512, resnet: microsoft/resnet-50, dropout: 0.3 }
training: { learning_rate: 0.0005, warmup: 1000, save_every: 2000 }
pool_size: 512
paired: { updates: 40000 }
unpaired: { updates: 60000 }
single: { updates: 40000 }
