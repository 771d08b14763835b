# clinorm train tagger: symptemist-xlmr's model, passed as --encoder, goes on to all 750 notes and their diseases.
train: ["symptemist:train+validation", "distemist:train+validation"]
auxiliary_labels: [ENFERMEDAD]
learning_rate: 5e-5
num_train_epochs: 2
