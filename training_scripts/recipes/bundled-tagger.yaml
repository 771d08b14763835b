# clinorm train student: pass bundled-teacher's model as both --teacher and --encoder.
train: [cantemist, symptemist, nubes]
shares: [0.5, 1, 0.2]
unlabelled: ["cantemist:background"]
unlabelled_share: 0.33
exclude: ["cantemist:test", "symptemist:test"]
layers: 8
min_score: 0.6
easy_share: 0.1
swap_share: 0.15
learning_rate: 2.5e-4
per_device_train_batch_size: 56
num_train_epochs: 4
