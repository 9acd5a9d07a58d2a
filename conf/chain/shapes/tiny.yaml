corpus: { images: 70 }
