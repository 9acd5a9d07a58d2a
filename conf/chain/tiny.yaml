# For the tests.
model: { asr_units: 16, tts_units: 16, tts_reduction: 10, text_units: 16, resnet_channels: [8] }
pool_size: 8
paired: { updates: 2 }
unpaired: { updates: 2 }
single: { updates: 2 }
yardsticks: false
beam: 1
