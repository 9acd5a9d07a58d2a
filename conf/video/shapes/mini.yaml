sampling: { plans: 4 } # Shapes never overlap, so of four layouts the clearest is kept.
