# clinorm train encoder: bundled-encoder's model, passed as --encoder, goes on to learn what that run held out.
terminology: [hpo-snomed, cantemist-codes]
train: ["symptemist-multilingual:official_train", distemist-linking, cantemist-linking]
hold_out: false
learning_rate: 3e-4
num_train_epochs: 4
