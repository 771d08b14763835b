"""What the benchmarks share. Each compares within one run, on an idle machine, with CLINORM_DATA set."""

import random
import time
from collections.abc import Callable
from pathlib import Path

from transformers.utils import logging

from clinorm.datasets_builders.loading import load_concepts, load_documents

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

logging.set_verbosity_error()
logging.disable_progress_bar()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def notes(corpus: str, count: int) -> list[str]:
    return [document["text"] for document in load_documents(corpus).rows[:count]]


def write_gazetteer(path: Path, terms: int, concepts: int) -> list[str]:
    """A made-up terminology of a given size, from the words and the lengths of HPO's Spanish terms."""
    chance = random.Random(0)
    real = [concept["term"].lower().split() for concept in load_concepts("hpo@es").rows]
    words = [word for term in real for word in term]
    texts = [" ".join(chance.choices(words, k=max(len(chance.choice(real)), 2))) for _ in range(concepts)]
    rows = list(enumerate(texts))
    rows += [
        (code, f"{texts[code]} {chance.choice(words)}") for code in chance.choices(range(concepts), k=terms - concepts)
    ]
    path.write_text("code\tterm\n" + "".join(f"G{code}\t{text}\n" for code, text in rows), encoding="utf-8")
    return [text for _, text in rows]
