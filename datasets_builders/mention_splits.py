"""Validation splits for linking that look like real use, where many mentions have no concept to find."""

from collections import Counter
from collections.abc import Sequence

from clinorm.modeling.hashing import stable_hash
from clinorm.modeling.records import Mention


def is_held_out_code(code: str | None) -> bool:
    """A tenth of all codes, the same tenth in every language and source."""
    return stable_hash(f"code {code}") % 10 == 0


def split_mentions(mentions: Sequence[Mention], language: str | None = "es") -> tuple[list[Mention], list[Mention]]:
    """Training and validation rows. Validation has `language`'s rows of the held-out codes and a fifth of its others.

    Rows in other languages translate those, with nothing to say which, so all that share a validation code are in
    neither split.
    """
    train: list[Mention] = []
    validation: list[Mention] = []
    copies: Counter[str] = Counter()
    for mention in mentions:
        if mention.get("language") == language:
            copies[mention["text"]] += 1
            drawn = stable_hash(f"{mention['text']} {copies[mention['text']]}") % 5 == 0
            (validation if drawn or is_held_out_code(mention["code"]) else train).append(mention)
    barred = {mention["code"] for mention in validation}
    train += [
        mention
        for mention in mentions
        if mention.get("language") != language
        and mention["code"] not in barred
        and not is_held_out_code(mention["code"])
    ]
    return train, validation
