# clinorm train tagger: the BiLSTM in the ensemble that teaches symptoms to the bundled tagger.
train: ["symptemist:train+validation", "distemist:train+validation"]
auxiliary_labels: [ENFERMEDAD]
unlabelled: ["cantemist:train+validation+background", nubes]
exclude: ["cantemist:test", "symptemist:test"]
architecture: bilstm
word_vectors: subwords
word_size: 128
easy_share: 0.3
num_train_epochs: 12
seed: 1
