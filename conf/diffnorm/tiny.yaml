# Runs every stage in seconds. It is for tests, and learns little.
systems:
  cmlm: { iterations: [1, 3] }
  cmlm_diffnorm_guided: { iterations: [1, 3] }
scoring: { recognisers: [wav2vec2:facebook/wav2vec2-base-960h] }
timed_sentences: 2
