# clinorm train tagger: the BiLSTM in the ensemble that teaches morphologies to the bundled tagger.
train: ["cantemist:train+validation"]
unlabelled: ["cantemist:background", "symptemist:train+validation", nubes]
exclude: ["cantemist:test", "symptemist:test"]
architecture: bilstm
word_vectors: subwords
word_size: 128
easy_share: 0.15
num_train_epochs: 12
