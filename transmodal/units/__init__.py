"""Speech as discrete units: encoders, the codebook, and the sequences it makes."""
