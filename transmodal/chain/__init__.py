"""The multimodal machine chain: speech, text and images that teach one another."""
