"""Gazetteers in other languages, by machine translation."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept
from clinorm.modeling.streams import chunks

log = logging.getLogger(__name__)

_CHARACTERS_A_BATCH = 4000
_LOOP = re.compile(r"(\S.{0,30}?)(?:\W*\1){3,}")
_MOST_GROWTH = 3


class Step(NamedTuple):
    model: str
    prefix: str = ""


def _marian(pair: str, prefix: str = "") -> Step:
    return Step(f"Helsinki-NLP/opus-mt-{pair}", prefix)


FROM_SPANISH = {
    **{language: [_marian(f"es-{language}")] for language in ("ca", "cs", "en", "fr", "it", "nl", "ro")},
    "pt": [_marian("tc-big-itc-itc", ">>por<< ")],
    "sv": [_marian("es-en"), _marian("en-sv")],
}


def route(source: str, target: str, model: str | None = None, prefix: str = "") -> list[Step]:
    if model is not None:
        return [Step(model, prefix)]
    if source != "es" or target not in FROM_SPANISH:
        known = ", ".join(sorted(FROM_SPANISH))
        raise InputError(f"the default models translate es into {known}: for {source} into {target}, pass --model")
    return FROM_SPANISH[target]


def source_terms(concepts: Iterable[Concept], language: str) -> list[Concept]:
    """The terms in `language`, and those that do not say."""
    chosen = [concept for concept in concepts if (concept.get("language") or language).lower() == language]
    if not chosen:
        raise InputError(f"the terminology has no term in {language!r}: pass --from")
    return chosen


class Translator:
    """Terms into translations, through each of `steps`. A step that fails on a term makes its translation empty."""

    def __init__(self, steps: Sequence[Step], beams: int) -> None:
        self._steps, self._beams = steps, beams

    @cached_property
    def _models(self) -> list[tuple[Any, Any]]:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        models = []
        for step in self._steps:
            try:
                model = AutoModelForSeq2SeqLM.from_pretrained(step.model, use_kernels=False)
                models.append((AutoTokenizer.from_pretrained(step.model), model.to(device)))
            except (OSError, ValueError):
                raise InputError(
                    f"{step.model}: no such translation model in a folder, or in reach on the Hub"
                ) from None
        return models

    def __call__(self, terms: Iterator[str]) -> Iterator[str]:
        for texts in chunks(terms, lambda term: len(term) + 10, _CHARACTERS_A_BATCH):
            for step, (tokenizer, model) in zip(self._steps, self._models, strict=True):
                inputs = tokenizer(
                    [step.prefix + text for text in texts], return_tensors="pt", padding=True, truncation=True
                )
                longest = min(2 * inputs["input_ids"].shape[1] + 8, 256)
                ids = model.generate(
                    **inputs.to(model.device), num_beams=self._beams, do_sample=False, max_length=longest
                )
                outputs = tokenizer.batch_decode(ids, skip_special_tokens=True)
                texts = [new.strip() if is_usable(old, new) else "" for old, new in zip(texts, outputs, strict=True)]
            yield from texts


def is_usable(term: str, translation: str) -> bool:
    """False for empty and looping output."""
    loops = _LOOP.search(translation.lower()) and not _LOOP.search(term.lower())
    too_long = len(translation) > _MOST_GROWTH * len(term) + 40
    return bool(term) and any(map(str.isalnum, translation)) and not loops and not too_long


def translated_rows(
    concepts: Iterable[Concept], translations: Mapping[str, str], language: str, steps: Sequence[Step]
) -> Iterator[dict[str, Any]]:
    """A term with no usable translation stays as it is, and has no `translated_by`."""
    names = " > ".join("a local model" if Path(step.model).exists() else step.model for step in steps)
    counts = Counter(map(bool, translations.values()))
    log.info(
        "%s: %d terms translated; %d came out empty or looping, and stay as they were.",
        language,
        counts[True],
        counts[False],
    )
    for concept in concepts:
        translation = translations[concept["term"]]
        provenance = {"source_term": concept["term"], "translated_by": names if translation else None}
        yield {**concept, "term": translation or concept["term"], "language": language, **provenance}
