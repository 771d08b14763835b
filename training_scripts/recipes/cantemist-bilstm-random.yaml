# clinorm train tagger: de Vargas Romero and Segura-Bedmar 2020, the BiLSTM-CRF with random embeddings.
train: [cantemist]
architecture: bilstm
scheme: bioes-v
max_words: 75
word_size: 40
character_size: 0
bf16: false
