# clinorm train student: the bundled tagger. Pass the ensembles for morphologies and for symptoms as --teacher.
train: ["cantemist:train+validation", "symptemist:train+validation", "distemist:train+validation", nubes]
auxiliary_labels: [ENFERMEDAD]
unlabelled: ["cantemist:background"]
unlabelled_share: 0.5
exclude: ["cantemist:test", "symptemist:test"]
architecture: bilstm
word_vectors: subwords
word_size: 128
ignore_case: true
layers: 2
hidden_size: 256
dropout: 0.3
min_score: 0.5
easy_share: 0.2
per_device_train_batch_size: 64
num_train_epochs: 12
