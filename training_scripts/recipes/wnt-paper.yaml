# clinorm train linker: Gallego and Veredas 2024, Table 4, WNT-SapBERT-multilingual.
# For the WNT-SapXLMR rows pass --encoder; for the bi-encoder rows, --kind bi-encoder.
terminology: [symptemist-gazetteer]
train: ["symptemist-linking:official_train"]
encoder: cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR
kind: wnt
split: stratified
semantic_tags: true
character_size: 0
center: false
exact_terms_first: false
temperature: 1
radam: true
learning_rate: 5e-5
lr_scheduler_type: constant
per_device_train_batch_size: 32
