"""Every other feature's time on a small input and on one ten times as large: python benchmarks/features.py MODEL...

Each MODEL, a tagger or an ensemble, is timed with the package, as remote code and through the command line.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from command_line import CLINORM
from measuring import notes, seconds
from transformers import pipeline

import clinorm
from clinorm.datasets_builders.loading import load_concepts
from clinorm.formats.outputs import NOTE_FORMATS

BUILDERS = ["cantemist", "symptemist", "symptemist-multilingual", "distemist", "nubes", "hpo", "open-concepts"]
WRITERS = ["table", "jsonl", "tsv", "coding-tsv", "brat", "parquet", "html", "csv", "xlsx"]
TEXTS = notes("symptemist:test", 200)


def command(*arguments: object) -> None:
    subprocess.run([*CLINORM, *map(str, arguments)], check=True, capture_output=True)


def row(name: str, unit: str, small: int, prepare: Callable[[int], Callable[[], Any]]) -> None:
    times = [f"{seconds(prepare(size)):.2f} s for {size:,}" for size in (small, 10 * small)]
    print(f"| {name} | {unit} | {' | '.join(times)} |", flush=True)


def time_tagger(model: Path, folder: Path) -> None:
    def annotate(count: int) -> Callable[[], None]:
        paths = [folder / f"{index}.txt" for index in range(count)]
        for path, text in zip(paths, TEXTS, strict=False):
            path.write_text(text, encoding="utf-8")
        return partial(command, "annotate", *paths, "--model", model)

    loaders = {"package": clinorm.load, "remote code": lambda path: pipeline(model=str(path), trust_remote_code=True)}
    for name, load in loaders.items():
        nlp = load(model)
        nlp(TEXTS[-1])
        row(f"{model.name}, {name}", "notes", 5, lambda count, nlp=nlp: partial(nlp, TEXTS[:count]))
    row(f"{model.name}, command line", "notes", 5, annotate)


def time_writers(folder: Path) -> None:
    done = list(zip(TEXTS[:100], clinorm.load()(TEXTS[:100]), strict=True))

    def write(kind: str, count: int) -> Callable[[], None]:
        rows = [
            {"id": f"n{index}", "text": text, "entities": entities}
            for index, (text, entities) in enumerate(done * (count // len(done)))
        ]
        return partial(NOTE_FORMATS.write, kind, rows, folder / f"{kind}-{count}.{kind}")

    def evaluate(count: int) -> Callable[[], None]:
        return partial(command, "evaluate", folder / f"brat-{count}.brat", folder / f"jsonl-{count}.jsonl")

    for kind in WRITERS:
        row(f"writing {kind}", "notes", 300, partial(write, kind))
    row("`clinorm evaluate`", "notes", 300, evaluate)


def time_translation(folder: Path) -> None:
    concepts = load_concepts("hpo@en").rows[::40]

    def translate(count: int) -> Callable[[], None]:
        table = folder / f"terms-{count}.tsv"
        lines = "".join(f"{concept['code']}\t{concept['term']}\n" for concept in concepts[:count])
        table.write_text("code\tterm\n" + lines, encoding="utf-8")
        model = ["--model", "google-t5/t5-small", "--prefix", "translate English to French: "]
        return partial(command, "translate", table, "--from", "en", "--to", "fr", *model, "--output", f"{table}.fr")

    row("`clinorm translate`, t5-small", "terms", 100, translate)


def main(models: list[Path], folder: Path) -> None:
    for model in models:
        time_tagger(model, folder)
    time_writers(folder)
    time_translation(folder)
    for name in BUILDERS:
        print(f"clinorm dataset {name}: {seconds(partial(command, 'dataset', name, '--output', folder / name)):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(name) for name in sys.argv[1:]], Path(scratch))
