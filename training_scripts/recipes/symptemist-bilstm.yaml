# clinorm train tagger: the BiLSTM-CRF with word vectors and characters. One of three that vote on SympTEMIST.
train: [symptemist]
architecture: bilstm
unlabelled: ["cantemist:background"]
exclude: ["symptemist:test"]
word_vectors: train
word_size: 300
bf16: false
