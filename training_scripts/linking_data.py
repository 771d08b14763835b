"""Terminologies and coded mentions into the terms that a linker learns and the queries that it is judged on."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clinorm.datasets_builders.loading import Data, load_concepts, load_mentions
from clinorm.datasets_builders.mention_splits import is_held_out_code, split_mentions
from clinorm.formats.codes import is_composite, is_uncoded
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept, Mention
from clinorm.modeling.term_space import plain_term
from clinorm.training_scripts.options import option
from clinorm.training_scripts.term_encoders import TermEncoderOptions

log = logging.getLogger(__name__)

_ENOUGH_QUERIES = 200
_MOST_MADE_QUERIES = 1000
_LEAST_COPIES = 40
_FEW_CODES = 30
_LEAST_UNLINKABLE = 0.1
_DOMINANT_SHARE = 0.02


class Term(NamedTuple):
    text: str
    code: str


class Query(NamedTuple):
    text: str
    code: str | None


@dataclass
class LinkingOptions(TermEncoderOptions):
    terminology: list[str] = option([], "Terminologies: a code/term table, OBO, MRCONSO.RRF, RF2, or a builder's name.")
    train: list[str] = option([], "Coded mentions: tables with text and code, or builders' names.")
    languages: list[str] = option([], "Use only the terms and mentions in these languages, such as es en.")


@dataclass
class LinkingData:
    terminologies: list[Data[Concept]]
    mentions: list[Data[Mention]]

    @classmethod
    def load(cls, options: LinkingOptions) -> "LinkingData":
        if not options.terminology:
            raise InputError("pass --terminology, a file with a code and a term on each row")
        only = options.languages
        data = cls(
            [load_concepts(name, only) for name in options.terminology],
            [load_mentions(name, only) for name in options.train],
        )
        if all(is_uncoded(concept["code"]) for concept in data.concepts):
            raise InputError(f"--terminology has no coded term{' in ' + ', '.join(only) if only else ''}")
        return data

    @property
    def sources(self) -> list[Data[Any]]:
        return [*self.terminologies, *self.mentions]

    @property
    def concepts(self) -> list[Concept]:
        return [concept for source in self.terminologies for concept in source.rows]

    def report_rows(self) -> dict[str, int]:
        """Count, and log, every row that is not learned as it stands."""
        concepts = self.concepts
        known = {concept["code"] for concept in concepts}
        rows = [mention for source in self.mentions for mention in source.rows]
        coded = [code for row in rows if (code := row["code"]) and not is_uncoded(code)]
        new = [code for code in coded if code not in known]
        counts = {
            "terms": len(concepts),
            "terms without a code, left out": sum(is_uncoded(concept["code"]) for concept in concepts),
            "mentions": len(rows),
            "mentions without a code, used only to learn when to abstain": len(rows) - len(coded),
            "mentions with a composite code, used only to learn when to abstain": sum(map(is_composite, new)),
            "mentions whose code is not in the terminology, added as concepts": sum(
                not is_composite(code) for code in new
            ),
            "mentions with no text, left out": sum(not plain_term(row["text"]) for row in rows),
        }
        for what, count in counts.items():
            if count:
                log.info("%s: %s", what.capitalize(), f"{count:,}")
        return {what: count for what, count in counts.items() if count}


def concept_terms(concepts: Iterable[Concept]) -> list[Term]:
    terms = (Term(plain_term(row["term"]), row["code"]) for row in concepts if not is_uncoded(row["code"]))
    return [term for term in dict.fromkeys(terms) if term.text]


def mention_terms(mentions: Iterable[Mention], known: set[str]) -> list[Term]:
    """One term a row, so that common wordings count for more. A `known` code is whole even if it has a plus sign."""
    return [
        Term(text, code)
        for mention in mentions
        if (code := mention["code"]) and not is_uncoded(code) and (code in known or not is_composite(code))
        if (text := plain_term(mention["text"]))
    ]


def as_queries(mentions: Iterable[Mention]) -> list[Query]:
    return [Query(text, mention["code"]) for mention in mentions if (text := plain_term(mention["text"]))]


def open_world_split(
    terms: list[Term], sources: Sequence[list[Mention]], validation: list[Mention], hold_out_codes: bool
) -> tuple[list[Term], list[Query]]:
    """Terms to learn and queries to judge on, with a tenth of the codes in the queries alone.

    The queries are `validation`, or else are drawn from the first of `sources`, in its commonest language.
    """
    sources = list(sources)
    if not validation and sources and sources[0]:
        sources[0], validation = split_mentions(sources[0], _main_language(sources[0]))
    mentions = mention_terms((row for source in sources for row in source), {term.code for term in terms})
    uses = Counter(term.code for term in mentions)
    # Holding out a code that makes up much of the data would teach the linker to doubt everything.
    codes = {term.code for term in terms + mentions} if hold_out_codes else set()
    held_out = {code for code in codes if is_held_out_code(code) and uses[code] <= _DOMINANT_SHARE * len(mentions)}
    if len(codes) < _FEW_CODES:
        held_out = set()
    unseen = [term for term in terms if term.code in held_out]
    terms = [term for term in terms if term.code not in held_out]
    queries = as_queries(validation)
    if len(queries) < _ENOUGH_QUERIES:
        terms, made = _made_queries(terms, unseen)
        queries += made
    return terms + [term for term in mentions if term.code not in held_out], queries


def unlinkable_share(terms: list[Term], sources: Sequence[list[Mention]]) -> float | None:
    """The share of new mentions that will have no concept to find, if there are mentions enough to tell.

    It is estimated by leaving each of the first source's rows out in turn. Rows in its other languages may be
    translations of those, and so do not count as knowing a code.
    """
    language = _main_language(sources[0]) if sources else None
    rows = [row for source in sources[:1] for row in source if row.get("language") == language]
    if len(rows) < _ENOUGH_QUERIES:
        return None
    known = {term.code for term in terms}
    known |= {term.code for source in sources[1:] for term in mention_terms(source, known)}
    uses = Counter(term.code for term in mention_terms(rows, known))
    share = sum(row["code"] not in known and uses[row["code"] or ""] <= 1 for row in rows) / len(rows)
    return max(share, _LEAST_UNLINKABLE)


def code_counts(sources: Sequence[list[Mention]]) -> Counter[str | None]:
    """How often each code was given. Other languages than the main one may only repeat its rows, and are left out."""
    languages = {None, _main_language(sources[0])} if sources else set()
    return Counter(row["code"] for source in sources for row in source if row.get("language") in languages)


def _main_language(mentions: Sequence[Mention]) -> str | None:
    return next((language for language, _ in Counter(row.get("language") for row in mentions).most_common(1)), None)


def _made_queries(terms: list[Term], unseen: list[Term]) -> tuple[list[Term], list[Query]]:
    """Stand-ins for mentions: held-out synonyms, and terms as they are and misspelt.

    A third have no concept to find: terms of held-out concepts or, if those are few, terms with a word scrambled.
    """
    chance = random.Random(0)
    by_code: dict[str, list[Term]] = defaultdict(list)
    for term in terms:
        by_code[term.code].append(term)
    synonyms = [chance.choice(group) for group in by_code.values() if len(group) > 1]
    synonyms = chance.sample(synonyms, min(len(synonyms) // 3, _MOST_MADE_QUERIES))
    withheld = set(synonyms)
    kept = [term for term in terms if term not in withheld]
    copies = chance.choices(kept, k=min(max(len(kept), _LEAST_COPIES), _MOST_MADE_QUERIES // 4))
    found = [*synonyms, *copies, *(Term(_misspelt(term.text, chance), term.code) for term in copies)]
    wanted = len(found) // 2
    strangers = chance.sample(unseen, min(len(unseen), wanted))
    scrambled = [_scrambled(term.text, chance) for term in chance.choices(kept, k=wanted - len(strangers))]
    known = {term.text for term in kept}
    queries = [Query(*term) for term in found + [term for term in strangers if term.text not in known]]
    return kept, queries + [Query(text, None) for text in scrambled if text not in known]


def _scrambled(text: str, chance: random.Random) -> str:
    """A near miss, as "dolor de rodilla" is for "dolor de cabeza": the longest word becomes another."""
    word = max(text.split(), key=len)
    return text.replace(word, "".join(chance.sample(word, len(word))))


def _misspelt(text: str, chance: random.Random) -> str:
    cut = chance.randrange(len(text))
    return text[:cut] + text[cut + 1 :] if len(text) > 4 else f"{text}s"


def stratified_split(terms: list[Term], sources: Sequence[list[Mention]]) -> tuple[list[Term], list[Query]]:
    """The paper's split: a quarter of each code's mentions. A code's only mention is learned."""
    by_code: dict[str, list[Term]] = defaultdict(list)
    for term in mention_terms((row for source in sources for row in source), {term.code for term in terms}):
        by_code[term.code].append(term)
    chance = random.Random(0)
    learned, queries = list(terms), []
    for group in by_code.values():
        chance.shuffle(group)
        count = min(int(len(group) / 4 + chance.random()), len(group) - 1)
        queries += [Query(*term) for term in group[:count]]
        learned += group[count:]
    return learned, queries
