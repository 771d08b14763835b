"""Whether linking carries over, with an encoder that has seen no Portuguese mention and nothing of ICD-O.

python benchmarks/linking_transfer.py WORK_FOLDER [MORE FLAGS FOR THE ENCODER'S RUN]
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from linking_accuracy import linked, tf_idf

from clinorm.datasets_builders.loading import load_concepts, load_mentions
from clinorm.modeling.records import Mention
from clinorm.training_scripts import train_encoder


def accuracy(codes: Sequence[str], mentions: Sequence[Mention]) -> float:
    return round(sum(code == mention["code"] for code, mention in zip(codes, mentions, strict=True)) / len(codes), 3)


def main(work: Path, flags: list[str]) -> None:
    encoder = work / "transfer-encoder"
    if not encoder.exists():
        data = [
            "--terminology",
            "hpo",
            "hpo-snomed",
            "--train",
            "symptemist-multilingual@es,en,fr",
            "distemist-linking",
        ]
        train_encoder.main(
            ["bundled-encoder", *data, *flags, "--resume-from-checkpoint", "last", "--output-dir", str(encoder)]
        )

    mentions = load_mentions("symptemist-multilingual:test@pt").rows
    others = ["--train", "symptemist-multilingual:official_train@es,en,fr", "distemist-linking"]
    codes = linked(
        work / "transfer-pt", ["bundled-snomed", *others, "--encoder", str(encoder)], [m["text"] for m in mentions]
    )
    print("Portuguese, its mentions left out:", accuracy(codes, mentions))

    mentions = load_mentions("cantemist-linking:test").rows
    texts, concepts = [mention["text"] for mention in mentions], load_concepts("cantemist-codes").rows
    default = ["--terminology", "cantemist-codes", "--encoder", str(encoder)]
    learned = [{"code": row["code"], "term": row["text"]} for row in load_mentions("cantemist-linking").rows]
    for name, extra, terms in (
        ("alone", [], concepts),
        ("with-mentions", ["--train", "cantemist-linking"], learned + concepts),
    ):
        codes = linked(work / f"transfer-icdo-{name}", default + extra, texts)
        print(f"ICD-O, {name}: ours {accuracy(codes, mentions)}, TF-IDF {accuracy(tf_idf(terms, texts), mentions)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
