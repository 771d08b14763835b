# clinorm train student: pass bundled-teacher's model as both --teacher and --encoder.
train: [cantemist, symptemist, nubes]
shares: [0.6, 1, 0.3]
unlabelled: ["cantemist:background"]
unlabelled_share: 0.3
exclude: ["cantemist:test", "symptemist:test"]
layers: 8
easy_share: 0.1
swap_share: 0.1
learning_rate: 2.5e-4
per_device_train_batch_size: 40
num_train_epochs: 3
