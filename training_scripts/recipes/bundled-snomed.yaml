# clinorm train linker: the open concept set, calibrated on Spanish mentions.
terminology: [hpo-snomed]
train: ["symptemist-multilingual:official_train", distemist-linking]
kind: wnt
character_size: 384
character_weight: 0.2
keep_names: false
