"""Whether linking carries over, with an encoder that has seen no Portuguese mention and nothing of ICD-O.

python benchmarks/linking_transfer.py WORK_FOLDER
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import measuring  # noqa: F401
from linking_runs import accuracy, tf_idf, trained

import clinorm
from clinorm.datasets_builders.loading import load_concepts, load_mentions
from clinorm.modeling.records import Mention

NO_PORTUGUESE = ["symptemist-multilingual:official_train@es,en,fr", "distemist-linking"]


def compare(name: str, linker: Path, terminology: str, train: Sequence[str], mentions: Sequence[Mention]) -> None:
    texts = [mention["text"] for mention in mentions]
    ours = [link["code"] for link in clinorm.load(linker, threshold=0)(texts)]
    baseline = tf_idf(load_concepts(terminology).rows, train, texts)
    print(f"| {name} | {accuracy(ours, mentions):.3f} | {accuracy(baseline, mentions):.3f} |")


def carry_over(encoder: Path) -> None:
    print(f"| {encoder.name} | Ours | TF-IDF |")
    linker = trained(Path(f"{encoder}-pt"), "linker", "bundled-snomed", "--train", *NO_PORTUGUESE, "--encoder", encoder)
    compare("Portuguese", linker, "hpo-snomed", NO_PORTUGUESE, load_mentions("symptemist-multilingual:test@pt").rows)
    for name, train in {"alone": [], "with-mentions": ["cantemist-linking"]}.items():
        options = ["--terminology", "cantemist-codes", "--encoder", encoder, *(["--train", *train] if train else [])]
        linker = trained(Path(f"{encoder}-icdo-{name}"), "linker", *options)
        compare(f"ICD-O, {name}", linker, "cantemist-codes", train, load_mentions("cantemist-linking:test").rows)


def main(work: Path) -> None:
    data = ["--train", *NO_PORTUGUESE, "--hold-out", "false", "--num-train-epochs", 3, "--terminology"]
    carry_over(first := trained(work / "transfer-encoder", "encoder", "bundled-encoder", *data, "hpo", "hpo-snomed"))
    carry_over(trained(work / "transfer-refit", "encoder", "encoder-refit", "--encoder", first, *data, "hpo-snomed"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
