"""`clinorm evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from clinorm.cli import common

if TYPE_CHECKING:
    from clinorm.metrics.notes import Report


def evaluate(
    gold: Annotated[
        str, typer.Argument(help="Annotated notes or coded mentions: files, or a split like cantemist:test.")
    ],
    predictions: Annotated[str, typer.Argument(help="What `annotate` or `link` wrote.")],
    texts: common.Texts = None,
    scheme: Annotated[str | None, typer.Option(help="Also score tags and words: iob, bioes or bioes-v.")] = None,
    train: Annotated[list[str] | None, typer.Option(help="The linker's training mentions: seen or unseen.")] = None,
    terminology: Annotated[list[str] | None, typer.Option(help="The linker's terminology: scores by tag.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score predictions as the shared tasks do, with 95% bootstrap intervals."""
    report = _report(gold, predictions, texts, scheme, train or [], terminology or [])
    if as_json:
        print(json.dumps(report, indent=2))
        return
    width = max(map(len, report))
    for name, scores in report.items():
        cells = [
            f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value}"
            for key, value in scores.items()
            if not key.endswith(("_low", "_high"))
        ]
        cells += [
            f"({key[:-4]} {value:.3f} to {scores[key[:-4] + '_high']:.3f})"
            for key, value in scores.items()
            if key.endswith("_low")
        ]
        print(name.ljust(width), *cells, sep="  ")


def _report(
    gold: str, predictions: str, texts: str | None, scheme: str | None, train: list[str], terminology: list[str]
) -> "Report":
    from clinorm.datasets_builders.loading import load_concepts, load_documents, load_mentions, shape_of
    from clinorm.formats.coding_tsv import read_coding_tsv
    from clinorm.formats.links import read_links
    from clinorm.formats.sources import one_file
    from clinorm.metrics.mentions import score_mentions
    from clinorm.metrics.notes import score_coding, score_notes
    from clinorm.metrics.scores import ranked_codes

    def codes_by_note(source: str) -> dict[str, list[str]]:
        if shape_of(source) == "coding":
            return read_coding_tsv(one_file(source))
        return {document["id"]: ranked_codes(document["entities"]) for document in load_documents(source).rows}

    shapes = shape_of(gold), shape_of(predictions)
    if shapes[1] == "mentions":
        learned = [mention for source in train for mention in load_mentions(source).rows]
        concepts = [concept for source in terminology for concept in load_concepts(source).rows]
        return score_mentions(load_mentions(gold).rows, list(read_links(one_file(predictions))), learned, concepts)
    if "coding" in shapes:
        answers, guesses = codes_by_note(gold), codes_by_note(predictions)
        return {"coding": score_coding(list(answers.values()), [guesses.get(note, []) for note in answers])}
    return score_notes(load_documents(gold, texts).rows, load_documents(predictions).rows, scheme)
