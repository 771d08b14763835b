"""Smaller vocabularies: for the length of a training run, or for good."""

import json
import string
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn

from clinorm.modeling.errors import InputError

_ALWAYS_KEPT = string.punctuation + string.digits + "▁¿¡«»°±×·–—‘’“”•≤≥⁄€αβγδεκλμ"


class _RowsInUse(nn.Module):
    rows: Tensor

    def __init__(self, full: nn.Embedding, ids: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(full.weight.detach()[ids])
        rows = torch.zeros(len(full.weight), dtype=torch.int64).index_put_((ids,), torch.arange(len(ids)))
        self.register_buffer("rows", rows, persistent=False)

    def forward(self, input_ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.rows[input_ids], self.weight)


@contextmanager
def only_rows_in_use(encoder: Any, ids: Iterable[int]) -> Iterator[None]:
    """Train only the embeddings of `ids`, then put them back. The rest are most of a multilingual model's weights."""
    full, used = encoder.get_input_embeddings(), torch.tensor(sorted(set(ids)))
    compact = _RowsInUse(full, used)
    encoder.set_input_embeddings(compact)
    try:
        yield
    finally:
        with torch.no_grad():
            full.weight[used] = compact.weight.to(full.weight.device)
        encoder.set_input_embeddings(full.to(compact.weight.device))


def fold_and_trim(encoder: Any, tokenizer: Tokenizer, words: Mapping[str, int], size: int) -> Tokenizer:
    """Shrink `encoder`'s embeddings to `size` pieces at most, and return the tokenizer that goes with them.

    The new tokenizer ignores case and accents. Each folded piece takes the embedding of the spelling that `words`
    uses most. Pieces come from the old vocabulary, never from `words`, and every Latin letter is among them.
    """
    spec = json.loads(tokenizer.to_str())
    if spec["model"]["type"] != "Unigram":
        raise InputError(f"--vocabulary-size needs a SentencePiece unigram tokenizer, not {spec['model']['type']}")
    folding = normalizers.Sequence([normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()])
    special = {token["content"] for token in spec["added_tokens"]}
    old_pieces, old_unknown = spec["model"]["vocab"], spec["model"]["unk_id"]
    uses = _piece_counts(tokenizer, words)
    sources: dict[str, int] = {}
    scores: dict[str, float] = {}
    for index in sorted(range(len(old_pieces)), key=lambda index: (-uses[index], -old_pieces[index][1])):
        piece, score = old_pieces[index]
        if folded := piece if piece in special else folding.normalize_str(piece):
            sources.setdefault(folded, index)
            scores[folded] = max(score, scores.get(folded, score))
    letters = {c for letter in _latin_letters() for c in folding.normalize_str(letter) if not c.isspace()}
    leading = [piece for piece, _ in old_pieces if piece in special]  # they keep their order, and so the pad its id
    required = leading + sorted(letters | set(_ALWAYS_KEPT))
    rarest = min(scores.values())

    def build(pieces: list[str]) -> Tokenizer:
        ids = {piece: index for index, piece in enumerate(pieces)}
        spec["model"].update(vocab=[[p, scores.get(p, rarest)] for p in pieces], unk_id=ids[old_pieces[old_unknown][0]])
        for token in spec["added_tokens"]:
            token["id"] = ids[token["content"]]
        built = Tokenizer.from_str(json.dumps(spec))
        built.normalizer = folding
        return built

    everything = list(dict.fromkeys([*required, *sources]))
    wanted = [everything[index] for index, _ in _piece_counts(build(everything), words).most_common()]
    kept = list(dict.fromkeys([*required, *wanted]))[: max(size, len(required))]
    rows = encoder.get_input_embeddings().weight.detach()[[sources.get(piece, old_unknown) for piece in kept]]
    encoder.set_input_embeddings(nn.Embedding.from_pretrained(rows, freeze=False))
    encoder.config.vocab_size = len(kept)
    return build(kept)


def _piece_counts(tokenizer: Tokenizer, words: Mapping[str, int]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for encoding, count in zip(
        tokenizer.encode_batch(list(words), add_special_tokens=False), words.values(), strict=True
    ):
        for piece in encoding.ids:
            counts[piece] += count
    return counts


def _latin_letters() -> Iterator[str]:
    characters = map(chr, range(min(sys.maxunicode, 0x20000)))
    return (c for c in characters if c.isalpha() and unicodedata.name(c, "").startswith("LATIN"))
