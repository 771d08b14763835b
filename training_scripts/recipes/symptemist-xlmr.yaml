# clinorm train tagger: XLM-R base, with the defaults of clinorm. One of three that vote on SympTEMIST.
train: [symptemist]
encoder: FacebookAI/xlm-roberta-base
num_train_epochs: 4
