# clinorm train linker: ICD-O-3 morphologies. The code list is complete, so no code is held out.
terminology: [cantemist-codes]
train: [cantemist-linking]
validation: "cantemist-linking:validation"
learn_validation: true
hold_out_codes: false
kind: wnt
character_size: 384
character_weight: 0.2
keep_names: false
