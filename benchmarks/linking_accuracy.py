"""What each step adds to linking, on SympTEMIST's test mentions and the open concept set, and the paper's figures.

python benchmarks/linking_accuracy.py WORK_FOLDER    (build_bundled's, which has the self-aligned encoder)
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from measuring import MINILM
from sklearn.feature_extraction.text import TfidfVectorizer

import clinorm
from clinorm.datasets_builders.loading import load_concepts, load_mentions
from clinorm.modeling.records import Concept
from clinorm.training_scripts import train_linker

LANGUAGES = ["es", "en", "fr", "pt"]
PLAIN = ["--character-size", "0", "--center", "false", "--exact-terms-first", "false", "--split", "stratified"]
OPEN = ["--terminology", "open-concepts"]


def tf_idf(concepts: Sequence[Concept], texts: Sequence[str]) -> list[str]:
    """The code of the nearest term, by character trigrams."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", dtype=np.float32)
    terms, queries = (
        vectorizer.fit_transform(concept["term"] for concept in concepts).T.tocsr(),
        vectorizer.transform(texts),
    )
    blocks = [(queries[start : start + 500] @ terms).toarray().argmax(1) for start in range(0, len(texts), 500)]
    return [concepts[index]["code"] for index in np.concatenate(blocks)]


def linked(folder: Path, arguments: Sequence[str], texts: Sequence[str]) -> list[str]:
    if not folder.exists():
        train_linker.main([*arguments, "--save-strategy", "no", "--disable-tqdm", "true", "--output-dir", str(folder)])
    return [link["code"] for link in clinorm.load(folder, threshold=0)(texts)]


def bars(series: dict[str, Any], label: str, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.bar(np.arange(len(LANGUAGES)) - 0.4 + (index + 0.5) * width, values, width, label=name)
    axes.set(xticks=range(len(LANGUAGES)), xticklabels=LANGUAGES, ylabel=label)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def main(work: Path) -> None:
    mentions, concepts = load_mentions("symptemist-multilingual:test").rows, load_concepts("open-concepts").rows
    texts = [mention["text"] for mention in mentions]
    languages = np.array([mention["language"] for mention in mentions])
    aligned, known = ["--encoder", str(work / "encoder")], {concept["code"] for concept in concepts}
    steps = {
        "MiniLM, nearest term": [*OPEN, *PLAIN, "--encoder", MINILM, "--kind", "bi-encoder"],
        "Self-aligned, nearest term": [*OPEN, *PLAIN, *aligned, "--kind", "bi-encoder"],
        "Self-aligned, paper's WNT": [
            "wnt-paper",
            *OPEN,
            "--train",
            "distemist-linking",
            *aligned,
            "--num-train-epochs",
            "1",
        ],
    }
    answers = {"TF-IDF, nearest term": tf_idf(concepts, texts)}
    answers |= {name: linked(work / f"step-{index}", step, texts) for index, (name, step) in enumerate(steps.items())}
    answers["Bundled linker"] = [link["code"] for link in clinorm.load(label="SINTOMA", threshold=0)(texts)]
    answers["Ceiling"] = [mention["code"] if mention["code"] in known else "" for mention in mentions]
    scores = {}
    for name, codes in answers.items():
        right = np.array([code == mention["code"] for code, mention in zip(codes, mentions, strict=True)])
        scores[name] = np.array([right[languages == language].mean() for language in LANGUAGES])
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in scores[name]), "|")
    images, nearest = Path(__file__).parent.parent / "docs/images", scores["Self-aligned, nearest term"]
    del scores["Ceiling"]
    bars(scores, "Top-1 accuracy", images / "linking-accuracy.png")
    gains = {name: 100 * (scores[name] / nearest - 1) for name in ("Self-aligned, paper's WNT", "Bundled linker")}
    bars(gains, "Gain over the nearest term (%)", images / "linking-gain.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
