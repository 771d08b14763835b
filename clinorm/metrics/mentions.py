"""The report on linked mentions: accuracy by k, overall and for each kind of mention."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clinorm.metrics.notes import Report, bootstrap
from clinorm.metrics.scores import top_k_accuracy
from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import fold
from clinorm.modeling.records import Concept, Mention


def score_mentions(
    gold: Sequence[Mention],
    links: Sequence[Mapping[str, Any]],
    train: Sequence[Mention] = (),
    concepts: Sequence[Concept] = (),
) -> Report:
    """`links` have `text`, `code` and `ranked`, row for row. `train` and `concepts` are what the linker learned."""
    if len(gold) != len(links) or not gold:
        raise InputError(f"the gold standard has {len(gold)} mentions and the predictions {len(links)}")
    seen_texts, seen_codes = {fold(row["text"]) for row in train}, {row["code"] for row in train}
    tags = {concept["code"]: concept.get("semantic_tag") for concept in concepts}
    several_languages = len({row.get("language") for row in gold}) > 1
    groups: dict[str, list[int]] = defaultdict(list)
    for index, (mention, link) in enumerate(zip(gold, links, strict=True)):
        text, code = fold(mention["text"]), mention["code"]
        if text != fold(link["text"]).removeprefix("'") and text != fold(link["text"]):
            raise InputError(f"mention {index + 1} differs between the gold standard and the predictions")
        names = ["all"]
        if several_languages:
            names.append(f"language {mention.get('language')}")
        if train:
            names.append("mention seen" if text in seen_texts else "mention unseen")
            names.append("code seen" if code in seen_codes else "code unseen")
        if concepts:
            names.append("code in the linker" if code in tags or code in seen_codes else "code not in the linker")
        if tag := tags.get(code or ""):
            names.append(f"tag {tag}")
        for name in names:
            groups[name].append(index)
    return {
        name: _scores([gold[index]["code"] for index in rows], [links[index] for index in rows])
        for name, rows in sorted(groups.items())
    }


def _scores(codes: list[str | None], links: list[Mapping[str, Any]]) -> dict[str, float]:
    """`precision` and `coverage` are those of the codes given; the other scores take no account of abstention."""
    given = [link["code"] == code for code, link in zip(codes, links, strict=True) if link["code"]]
    first = np.array([link["ranked"][:1] == [code] for code, link in zip(codes, links, strict=True)])
    return {
        "mentions": len(codes),
        **top_k_accuracy(codes, [link["ranked"] for link in links]),
        **bootstrap("top_1", first, lambda sample: sample.mean()),
        "precision": sum(given) / max(len(given), 1),
        "coverage": len(given) / len(codes),
    }
