partitions: { valid: 1, test: 1 }
media: { captions: 5, image_size: 64 }
