"""What a machine-translated gazetteer is worth: English HPO into French with t5-small, on French test mentions.

python benchmarks/translation_worth.py WORK_FOLDER
"""

import subprocess
import sys
from pathlib import Path

from command_line import CLINORM
from linking_runs import accuracy, tf_idf

from clinorm.datasets_builders.loading import load_concepts, load_mentions
from clinorm.formats.flat_tables import write_tsv


def main(work: Path) -> None:
    def labels(language: str) -> list:
        return [concept for concept in load_concepts(f"hpo-snomed@{language}").rows if concept["preferred"]]

    english, french = labels("en"), labels("fr")
    shared = {concept["code"] for concept in english} & {concept["code"] for concept in french}
    english, french = ([concept for concept in side if concept["code"] in shared] for side in (english, french))
    if not (work / "hpo-fr").exists():
        write_tsv(["code", "term"], ([concept["code"], concept["term"]] for concept in english), work / "hpo-en.tsv")
        model = ["--model", "google-t5/t5-small", "--prefix", "translate English to French: "]
        subprocess.run(
            [
                *CLINORM,
                "translate",
                work / "hpo-en.tsv",
                "--from",
                "en",
                "--to",
                "fr",
                *model,
                "--output",
                work / "hpo-fr",
            ],
            check=True,
        )
    mentions = [row for row in load_mentions("symptemist-multilingual:test@fr").rows if row["code"] in shared]
    print(f"{len(english)} labels; {len(mentions)} mentions have their code among them")
    for name, concepts in {
        "English": english,
        "t5-small": load_concepts(str(work / "hpo-fr")).rows,
        "official": french,
    }.items():
        print(name, accuracy(tf_idf(concepts, [], [mention["text"] for mention in mentions]), mentions))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
