"""Made-up notes, terms and encoders, small enough to train on in seconds."""

import random

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForMaskedLM, PreTrainedTokenizerFast, set_seed

SYMPTOMS = {
    "S1": ["fiebre", "fiebre alta", "hipertermia"],
    "S2": ["tos seca", "tos irritativa"],
    "S3": ["dolor de cabeza", "cefalea", "cefalea intensa"],
    "042": ["náuseas", "sensación nauseosa"],
    "003.0": ["mareo", "vértigo", "mareo súbito"],
}
TERMS = [(code, term) for code, terms in SYMPTOMS.items() for term in terms]
FRAMES = [
    "Refiere {} desde ayer.",
    "Acude por {} y {}.",
    "Presenta {}, en estudio.",
    "Vive con su familia.",
    "Come bien.",
]
NOTE = "Acude por fiebre y tos seca. Vive con su familia.\nPresenta vértigo, en estudio."
NOTE_WORDS = ["fiebre", "tos seca", "vértigo"]


def documents(count, seed=0):
    chance = random.Random(seed)
    for number in range(count):
        text, entities = f"Nota {seed}-{number}.\n", []
        for frame in chance.choices(FRAMES, k=4):
            first, *rest = frame.split("{}")
            text += first
            for after in rest:
                code, word = chance.choice(TERMS)
                span = {"start": len(text), "end": len(text) + len(word)}
                entities.append({"entity_group": "SINTOMA", "word": word, **span, "code": code})
                text += word + after
            text += chance.choice(" \n")
        yield {"id": f"n{seed}-{number:03}", "text": text, "entities": entities}


def write_terms(path, terms=TERMS, header="code\tterm"):
    path.write_text("\n".join([header, *map("\t".join, terms)]) + "\n", encoding="utf-8")
    return path


def write_encoder(folder, family):
    """A random two-layer checkpoint with `family`'s kind of tokenizer: WordPiece, byte-level BPE or SentencePiece."""
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    options = {"vocab_size": 400, "special_tokens": special, "show_progress": False}
    if family == "bert":
        tokenizer, trainer = Tokenizer(models.WordPiece(unk_token="<unk>")), trainers.WordPieceTrainer(**options)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif family == "roberta":
        tokenizer = Tokenizer(models.BPE())
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoders.ByteLevel(),
        )
    else:
        tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(unk_token="<unk>", **options)
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.train_from_iterator((document["text"] for document in documents(40)), trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    names = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], special, strict=True))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **names).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        family, vocab_size=tokenizer.get_vocab_size(), max_position_embeddings=200, pad_token_id=1, **sizes
    )
    set_seed(0)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder
