# clinorm train tagger: Gallego and Veredas 2024, Table 3. The paper searches the last two; see --search-trials.
train: [symptemist]
encoder: IIC/XLM-R_Galen
scheme: iob
decoding: softmax
radam: true
easy_share: 1
swap_share: 0
head_learning_rate: 0
num_train_epochs: 10
learning_rate: 5e-5
per_device_train_batch_size: 16
