corpus: {days: 40}
