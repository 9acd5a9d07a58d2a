corpus: { pretrain: true }
pieces: 5000
search: { ctc_weight: 0.1 }
