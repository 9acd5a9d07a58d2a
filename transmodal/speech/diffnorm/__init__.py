"""DiffNorm (Tan et al., 2024): target units made more alike by noising and denoising them."""
