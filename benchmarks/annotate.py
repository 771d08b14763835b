"""Notes a second, against transformers' stock token-classification pipeline."""

import argparse
import tempfile
from functools import partial
from statistics import median
from typing import Any

from measuring import notes, seconds
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

import clinorm
from clinorm.datasets_builders.loading import load_documents
from clinorm.training_scripts.train_tagger import score_tagger

TEXTS = notes("cantemist:test", 150)


def rate(nlp: Any, count: int, **options: Any) -> float:
    """Characters a second, as notes of average length, since the slow systems get only the first few."""
    nlp(TEXTS[-1][:300], **options)
    share = sum(map(len, TEXTS[:count])) / sum(map(len, TEXTS))
    return share * len(TEXTS) / seconds(partial(nlp, TEXTS[:count], **options))


def stock_rate(model: Any, tokenizer: Any, count: int) -> float:
    nlp = pipeline("token-classification", model, tokenizer=tokenizer, aggregation_strategy="simple", stride=64)
    return max(rate(nlp, count, batch_size=size) for size in (1, 4))


def speed() -> None:
    base = "FacebookAI/xlm-roberta-base"
    parts = AutoModelForTokenClassification.from_pretrained(base), AutoTokenizer.from_pretrained(base)
    # In turns, since a shared machine's speed drifts. The pipeline is new each time, so that it has cached no word.
    rounds = [(stock_rate(*parts, 3), rate(clinorm.load(), 150)) for _ in range(3)]
    bundled = clinorm.load()
    xlm_r, whole = map(median, zip(*rounds, strict=True))
    print("ratio in each round:", *(f"{ours / theirs:.1f}" for theirs, ours in rounds))
    print(f"stock pipeline, XLM-R base, tagging alone: {xlm_r:.2f} notes/s")
    print(f"bundled model, whole job, {bundled.precision}: {whole:.1f} notes/s, {whole / xlm_r:.1f}x")
    with tempfile.TemporaryDirectory() as folder:
        bundled.save_pretrained(folder)
        remote = pipeline(model=folder, trust_remote_code=True)
        others = {"remote code": remote, "package": clinorm.load(precision="fp32")}
        for name, nlp in others.items():
            speed = rate(nlp, 150)
            print(f"bundled model, whole job, {name}, {nlp.precision}: {speed:.1f} notes/s, {speed / xlm_r:.1f}x")


def same_weights(folder: str, count: int) -> None:
    weights = AutoModelForTokenClassification.from_pretrained(folder, trust_remote_code=True)
    stock = stock_rate(weights, AutoTokenizer.from_pretrained(folder, trust_remote_code=True), count)
    print(f"stock pipeline, the tagger's weights: {stock:.2f} notes/s")
    pipelines = {"package": clinorm.load(folder), "remote code": pipeline(model=folder, trust_remote_code=True)}
    for name, nlp in pipelines.items():
        speed = rate(nlp, 6 * count)
        print(f"{name}, same weights, {nlp.precision}: {speed:.1f} notes/s, {speed / stock:.1f}x")


def accuracy() -> None:
    corpora = [load_documents(f"{name}:test") for name in ("cantemist", "symptemist")]
    for precision in ("bf16", "fp32"):
        scores = score_tagger(clinorm.load(precision=precision).model.tagger, corpora)
        print(precision, {item["dataset"]: item["metrics"]["f1"] for item in scores})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tagger", help="time this folder's transformer tagger, not the bundled model")
    parser.add_argument("--accuracy", action="store_true", help="give the bundled tagger's F1 in each precision")
    args = parser.parse_args()
    if args.accuracy:
        accuracy()
    elif args.tagger:
        same_weights(args.tagger, 4)
    else:
        speed()
