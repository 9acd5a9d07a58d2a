corpus: { rewordings: true, english_voices: ["espeak:en-us", "espeak:en-us+f3"] }
