# clinorm train tagger: multilingual BERT with clinorm's defaults.
train: [cantemist]
encoder: google-bert/bert-base-multilingual-cased
scheme: bioes-v
min_score: 0.5
easy_share: 0.1
num_train_epochs: 3
