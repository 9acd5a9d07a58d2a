corpus:
  train: 1600
  valid: 120
  rewordings: true
  english_voices: # Drawn by chance. The last is rare because it is five times as slow to run.
    - &first piper:en_US-ljspeech-medium
    - *first
    - *first
    - *first
    - &second piper:en_US-john-medium
    - *second
    - *second
    - *second
    - piper:en_GB-cori-high
