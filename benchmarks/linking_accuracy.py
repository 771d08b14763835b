"""Linking on the test mentions: what each step adds, the paper's figures, and the bundled linkers' full scores.

python benchmarks/linking_accuracy.py WORK_FOLDER
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from linking_runs import tf_idf, trained
from measuring import MINILM

import clinorm
from clinorm.datasets_builders.loading import load_concepts, load_mentions
from clinorm.metrics.mentions import score_mentions
from clinorm.modeling.records import Mention
from clinorm.runtime.pipeline import load_pipeline

LANGUAGES = ["es", "en", "fr", "pt"]
TRAIN = ["symptemist-multilingual:official_train", "distemist-linking"]
NEAREST = ["bundled-snomed", "--kind", "bi-encoder", "--character-size", "0", "--center", "false"]
PAPER = ["wnt-paper", "--terminology", "open-concepts", "--train", "distemist-linking", "--num-train-epochs", "1"]
COLUMNS = ["top_1", "top_1_low", "top_1_high", "top_5", "top_25", "top_200", "precision", "coverage"]


def report(name: str, link: Any, gold: Sequence[Mention], train: Sequence[Mention] = ()) -> None:
    links = link([mention["text"] for mention in gold], top_k=200)
    ranked = [{**found, "ranked": [candidate["code"] for candidate in found["candidates"]]} for found in links]
    for group, scores in score_mentions(gold, ranked, train).items():
        print(f"| {name}, {link.precision}, {group} |", " | ".join(f"{scores[key]:.4f}" for key in COLUMNS), "|")


def bars(series: dict[str, Any], label: str, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.bar(np.arange(len(LANGUAGES)) - 0.4 + (index + 0.5) * width, values, width, label=name)
    axes.set(xticks=range(len(LANGUAGES)), xticklabels=LANGUAGES, ylabel=label)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main(work: Path) -> None:
    if not (encoder := work / "encoder").exists():
        clinorm.load(label="SINTOMA").model.encoder.save_pretrained(encoder)
    linkers = {
        "MiniLM, nearest term": trained(work / "nearest-minilm", "linker", *NEAREST, "--encoder", MINILM),
        "Self-aligned, nearest term": trained(work / "nearest-aligned", "linker", *NEAREST, "--encoder", encoder),
        "Self-aligned, paper's WNT": trained(work / "paper-wnt", "linker", *PAPER, "--encoder", encoder),
        "Self-aligned, our WNT": None,  # the bundled linker
    }
    mentions = load_mentions("symptemist-multilingual:test").rows
    texts, gold, languages = (np.array([row[key] for row in mentions]) for key in ("text", "code", "language"))
    answers = {"TF-IDF, nearest term": tf_idf(load_concepts("hpo-snomed").rows, TRAIN, texts.tolist())}
    for name, folder in linkers.items():
        answers[name] = [link["code"] for link in load_pipeline(folder, linker=True, threshold=0)(texts.tolist())]
    known = {concept["code"] for concept in load_concepts("open-concepts").rows}
    answers["Ceiling"] = [code if code in known else "" for code in gold]
    scores = {}
    for name, codes in answers.items():
        scores[name] = np.array([(np.array(codes) == gold)[languages == language].mean() for language in LANGUAGES])
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in scores[name]), "|")
    images, nearest = Path(__file__).parent.parent / "docs/images", scores["Self-aligned, nearest term"]
    del scores["Ceiling"]
    bars(scores, "Top-1 accuracy", images / "linking-accuracy.png")
    gains = {name: 100 * (values / nearest - 1) for name, values in scores.items() if "WNT" in name}
    bars(gains, "Gain over the nearest term (%)", images / "linking-gain.png")

    morphologies = [load_mentions(f"cantemist-linking:{split}").rows for split in ("test", "train+validation")]
    print("| Linker |", " | ".join(COLUMNS), "|")
    report("bundled, CANTEMIST", clinorm.load(label="MORFOLOGIA_NEOPLASIA"), *morphologies)
    for precision in ("auto", "fp32"):
        report("bundled", clinorm.load(label="SINTOMA", precision=precision), mentions)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
