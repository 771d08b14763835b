"""Word spans into tags and back: IOB, BIOES, and BIOES-V, where V marks the words of a nested entity."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .records import Span

PREFIXES = {"iob": "BI", "bioes": "BIES", "bioes-v": "BIESV"}
OUTSIDE = 0


class TagScheme:
    """The tags of one label group. Tag 0 is O."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        if name not in PREFIXES:
            raise InputError(f"unknown tag scheme {name!r}: choose one of {', '.join(PREFIXES)}")
        self.name = name
        self.labels = list(labels)
        self.tags = ["O"] + [f"{prefix}-{label}" for label in labels for prefix in PREFIXES[name]]
        self._ids = {tag: index for index, tag in enumerate(self.tags)}
        prefixes = np.array([tag[0] for tag in self.tags])
        tag_labels = np.array([tag[2:] for tag in self.tags])

        def among(letters: str) -> NDArray[np.bool_]:
            return np.isin(prefixes, list(letters))

        # (previous, next): whether both words belong to one entity, and whether the pair can occur at all.
        self.continues = among("BIV")[:, None] & among("IEV") & (tag_labels[:, None] == tag_labels)
        may_end = among("OBI" if name == "iob" else "OESV")
        self.allowed: NDArray[np.bool_] = self.continues | (may_end[:, None] & among("OBSV"))
        self._nested = among("V")

    def encode(self, spans: Iterable[Span], length: int) -> NDArray[np.int64]:
        """Tag `length` words. Of spans that the scheme cannot hold together, the longest is kept."""
        tags = np.zeros(length, dtype=np.int64)
        outer: list[Span] = []
        for span in sorted({span[:3] for span in spans}, key=lambda span: (span[0] - span[1], span)):
            start, end, label = span
            if not tags[start:end].any():
                tags[start:end] = self._ids[f"I-{label}"]
                tags[start] = self._ids[f"B-{label}"]
                if self.name != "iob":
                    tags[end - 1] = self._ids[f"{'S' if end - start == 1 else 'E'}-{label}"]
                outer.append(Span(*span))
            elif (
                self.name == "bioes-v"
                and any(other.start <= start and end <= other.end and other.label == label for other in outer)
                # Touching runs of V would read back as one entity.
                and not self._nested[tags[max(start - 1, 0) : end + 1]].any()
            ):
                tags[start:end] = self._ids[f"V-{label}"]
        return tags

    def decode(self, tags: NDArray[np.int64]) -> list[Span]:
        """The spans of a valid tag sequence, outer ones before those nested in them."""
        continues = self.continues[tags[:-1], tags[1:]]
        nested = self._nested[tags]
        ranges = _runs(tags != OUTSIDE, continues) | _runs(nested, continues & nested[:-1] & nested[1:])
        ordered = sorted(ranges, key=lambda run: (run[0], -run[1]))
        return [Span(start, end, self.tags[tags[start]][2:]) for start, end in ordered]


def _runs(inside: NDArray[np.bool_], continues: NDArray[np.bool_]) -> set[tuple[int, int]]:
    starts = np.flatnonzero(inside & ~np.concatenate([[False], continues]))
    ends = np.flatnonzero(inside & ~np.concatenate([continues, [False]])) + 1
    return set(zip(starts.tolist(), ends.tolist(), strict=True))
