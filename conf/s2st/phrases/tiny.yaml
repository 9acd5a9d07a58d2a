corpus: { train: 24, valid: 3, test: 6, english_voices: ["espeak:en-us"] }
