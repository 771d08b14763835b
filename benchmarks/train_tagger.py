"""Time to the same F1, against a plain Trainer loop: python benchmarks/train_tagger.py [TRAINING_NOTES]

The plain loop is transformers' token-classification example: fp32, the full vocabulary, shuffled sentences and IOB.
It gets clinorm's sentences and learning rate, and two epochs. clinorm gets more and more epochs until it is as good.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import transformers
from measuring import MINILM

from clinorm.datasets_builders.loading import Data, load_documents
from clinorm.metrics.scores import span_scores
from clinorm.modeling.precision import set_precision
from clinorm.modeling.records import Document
from clinorm.modeling.segmentation import segment
from clinorm.modeling.tag_schemes import TagScheme
from clinorm.training_scripts.base_encoders import learning_rate_for
from clinorm.training_scripts.options import Run
from clinorm.training_scripts.tagging_data import labels_of, merge_corpora, to_sentences
from clinorm.training_scripts.train_tagger import Corpus, TaggerData, TaggerOptions, fit_tagger, score_tagger

QUIET = {"save_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}


def plain_loop(train: list[Document], validation: list[Document], folder: Path) -> tuple[float, float]:
    start, labels = time.perf_counter(), labels_of(train)
    scheme = TagScheme("iob", sorted(labels))
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    transformers.set_seed(42)
    model = transformers.AutoModelForTokenClassification.from_pretrained(MINILM, id2label=dict(enumerate(scheme.tags)))
    rows = []
    for sentence in to_sentences(merge_corpora([(train, labels, 1.0)]), 128):
        row = tokenizer(sentence.words, is_split_into_words=True, truncation=True)
        tags, words = scheme.encode(sentence.spans, len(sentence.words)), row.word_ids()
        firsts = [word is not None and word != before for word, before in zip(words, [None, *words], strict=False)]
        rows.append(
            {**row, "labels": [tags[word] if first else -100 for word, first in zip(words, firsts, strict=True)]}
        )
    settings = {"learning_rate": learning_rate_for(model.config), "warmup_steps": 0.06, "num_train_epochs": 2}
    args = transformers.TrainingArguments(
        str(folder), per_device_train_batch_size=16, use_cpu=True, **settings, **QUIET
    )
    transformers.Trainer(model, args, transformers.DataCollatorForTokenClassification(tokenizer), rows).train()
    spent = time.perf_counter() - start
    found = [plain_entities(model.eval(), tokenizer, scheme, note["text"]) for note in validation]
    return spent, span_scores([note["entities"] for note in validation], found)["f1"]


def plain_entities(model: Any, tokenizer: Any, scheme: TagScheme, text: str) -> list[dict[str, Any]]:
    entities = []
    for part in segment(text, 128):
        row = tokenizer(part.words, is_split_into_words=True, truncation=True, return_tensors="pt")
        tags = model.requires_grad_(False)(**row).logits[0].argmax(1).numpy()
        firsts = [pieces.start for word in range(len(part.words)) if (pieces := row.word_to_tokens(word))]
        for first, last, label, _ in scheme.decode(tags[firsts]):
            if first in part.owned:
                entities.append(
                    {"entity_group": label, "start": part.offsets[first, 0], "end": part.offsets[last - 1, 1]}
                )
    return entities


def ours(train: Data[Document], validation: Data[Document], epochs: int, folder: Path) -> tuple[float, float]:
    start = time.perf_counter()
    run = Run(TaggerOptions(encoder=MINILM), folder / "ours", {"num_train_epochs": epochs, **QUIET})
    model = fit_tagger(run, TaggerData([Corpus(train, labels_of(train.rows), 1.0)], [], []))
    spent = time.perf_counter() - start
    set_precision(model, "auto", model.device)
    return spent, score_tagger(model, [validation])[0]["metrics"]["f1"]


def main(notes: int, folder: Path) -> None:
    train, validation = load_documents("cantemist:train"), load_documents("cantemist:validation")
    train.rows, validation.rows = train.rows[:notes], validation.rows[:80]
    plain_seconds, target = plain_loop(train.rows, validation.rows, folder)
    print(f"plain Trainer, 2 epochs: {plain_seconds:.0f} s, F1 {target:.3f}", flush=True)
    for epochs in (2, 3, 4, 6, 8, 12):
        spent, f1 = ours(train, validation, epochs, folder)
        print(f"clinorm, {epochs} epochs: {spent:.0f} s, F1 {f1:.3f}, {plain_seconds / spent:.1f}x", flush=True)
        if f1 >= target:
            break


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 40, Path(scratch))
