# clinorm train tagger: the 12-layer tagger from which the bundled one is distilled.
train: [cantemist, symptemist, distemist, nubes]
shares: [0.8, 1, 1, 0.4]
auxiliary_labels: [ENFERMEDAD]
unlabelled: ["cantemist:background"]
exclude: ["cantemist:test", "symptemist:test"]
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
vocabulary_size: 13000
min_score: 0.6
easy_share: 0.1
learning_rate: 2.5e-4
per_device_train_batch_size: 36
num_train_epochs: 7
