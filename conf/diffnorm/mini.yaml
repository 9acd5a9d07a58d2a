# Laid over conf/s2st/mini.yaml, which holds DiffNorm's own settings.
translator:
  target: en
  model: { slots: 3 }
  training: { updates: 1500 }
systems: # The last one becomes model/.
  ar: { title: Autoregressive, decoder: autoregressive }
  cmlm: { title: CMLM, decoder: cmlm, iterations: &curve [3, 5, 7, 10, 15] }
  cmlm_diffnorm: { title: CMLM + DiffNorm, decoder: cmlm, normalised: true, iterations: [15] }
  cmlm_guided: { title: CMLM + guidance, decoder: cmlm, guidance: 0.5, iterations: [15] }
  cmlm_diffnorm_guided:
    title: CMLM + DiffNorm + guidance
    decoder: cmlm
    normalised: true
    guidance: 0.5
    iterations: *curve
  ctc:
    title: One pass (CTC)
    decoder: ctc
    teacher: ar
    corruption: { source_mask: 0.05, unit_swap: 0.1 } # Splices leave little to learn by heart.
timed_sentences: 40
