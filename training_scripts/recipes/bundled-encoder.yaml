# clinorm train encoder: the term encoder that both bundled linkers share.
terminology: [hpo, hpo-snomed, cantemist-codes]
train: ["symptemist-multilingual:official_train", distemist-linking, cantemist-linking]
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
layers: 4
vocabulary_size: 17000
learning_rate: 4e-4
num_train_epochs: 4
