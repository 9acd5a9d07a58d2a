corpus: { most_pairs: 40, voices: { en: ["espeak:en-us"] } }
