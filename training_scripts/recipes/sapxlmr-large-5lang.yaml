# clinorm train encoder: Gallego and Veredas 2024. Pass --terminology MRCONSO.RRF.
# The paper gives the model, languages and epochs; the rest is SapBERT's.
encoder: FacebookAI/xlm-roberta-large
pooling: cls
languages: [en, es, fr, it, pt]
look_alikes: false
hold_out: false
num_train_epochs: 1
learning_rate: 2e-5
per_device_train_batch_size: 256
