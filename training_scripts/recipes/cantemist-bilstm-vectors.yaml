# clinorm train tagger: de Vargas Romero and Segura-Bedmar 2020, the BiLSTM-CRF with pretrained vectors.
train: [cantemist]
architecture: bilstm
scheme: bioes-v
max_words: 75
unlabelled: ["cantemist:background"]
exclude: ["cantemist:test"]
word_vectors: train
word_size: 300
character_size: 0
bf16: false
