# clinorm train tagger: de Vargas Romero and Segura-Bedmar 2020, BERT with the paper's settings.
train: [cantemist]
encoder: google-bert/bert-base-multilingual-cased
scheme: bioes-v
decoding: softmax
max_words: 75
easy_share: 1
swap_share: 0
head_learning_rate: 0
learning_rate: 3e-5
per_device_train_batch_size: 32
num_train_epochs: 3
