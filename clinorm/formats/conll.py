"""CoNLL: one word a line, its tag in the last column, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from clinorm.formats.sources import SourceFile
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document, Entity

CONLL_SUFFIXES = (".conll", ".iob", ".bio")

_TAG = re.compile(r"O|[BIESLU]-\S+")


def read_conll(file: SourceFile) -> Iterator[Document]:
    """One document a sentence."""
    with file.open_text() as stream:
        lines = ((number, line.split()) for number, line in enumerate(stream, start=1))
        for is_sentence, group in groupby(lines, key=lambda line: line[1][:1] not in ([], ["-DOCSTART-"])):
            rows = [(number, cells) for number, cells in group if is_sentence and not _is_comment(cells)]
            for number, cells in rows:
                if len(cells) < 2 or not _TAG.fullmatch(cells[-1]):
                    raise InputError(f"{file.location}, line {number}: expected a word, then a tag such as O or B-X")
            if rows:
                words, tags = zip(*((cells[0], cells[-1]) for _, cells in rows), strict=True)
                yield tagged_document(f"{file.name.stem}:{rows[0][0]}", words, tags)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not _TAG.fullmatch(cells[-1])


def tagged_document(note_id: str, words: Sequence[str], tags: Sequence[str]) -> Document:
    """Reads IOB1, IOB2, BIOES and BILOU alike."""
    text = " ".join(words)
    entities: list[Entity] = []
    start, previous = 0, "O"
    for word, tag in zip(words, tags, strict=True):
        end = start + len(word)
        if tag[0] in "IEL" and previous[0] in "BI" and previous[2:] == tag[2:]:
            entities[-1].update({"word": text[entities[-1]["start"] : end], "end": end})
        elif tag != "O":
            entities.append({"entity_group": tag[2:], "word": word, "start": start, "end": end})
        start, previous = end + 1, tag
    return {"id": note_id, "text": text, "entities": entities}
