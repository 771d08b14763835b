"""What every builder shares: finding its archive, the three row shapes, and a cache that cannot go stale."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import datasets
from datasets import Features, List, Value

from clinorm.formats.sources import SourceFile, list_files
from clinorm.modeling.errors import InputError
from clinorm.modeling.hashing import stable_hash

DATA_VARIABLE = "CLINORM_DATA"

_STRING, _INTEGER = Value("string"), Value("int64")
_ENTITY = {
    "entity_group": _STRING,
    "word": _STRING,
    "start": _INTEGER,
    "end": _INTEGER,
    "code": _STRING,
    "assertion": _STRING,
    "fragments": List(List(_INTEGER)),
}
FEATURES = {
    "documents": Features({"id": _STRING, "text": _STRING, "entities": List(_ENTITY)}),
    "mentions": Features({"text": _STRING, "code": _STRING, "language": _STRING}),
    "concepts": Features(
        {"code": _STRING, "term": _STRING, "language": _STRING, "semantic_tag": _STRING, "preferred": Value("bool")}
    ),
}
FEATURES["translations"] = Features({**FEATURES["concepts"], "source_term": _STRING, "translated_by": _STRING})


@dataclass(frozen=True)
class Credit:
    title: str
    authors: str
    license: str


@dataclass
class SourceConfig(datasets.BuilderConfig):  # type: ignore[misc]
    stamp: int = 0  # changes with the raw files, and the cache folder with it


class SourceBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Takes the official zip or folder. Given neither, it looks in `CLINORM_DATA`, and then downloads."""

    BUILDER_CONFIG_CLASS = SourceConfig
    shape: str  # a key of FEATURES
    split_names: tuple[str, ...] = ("train",)
    file_names: tuple[str, ...]  # what the download may be called in a folder of downloads
    url: str | None = None
    credits: tuple[Credit, ...] = ()
    system: str | None = None

    def __init__(self, source: str | Path | None = None, **kwargs: Any) -> None:
        self.source = self._locate(source)
        paths = sorted(self.source.rglob("*")) if self.source.is_dir() else [self.source]
        stamp = stable_hash(repr([(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]))
        super().__init__(stamp=stamp, **kwargs)

    def rows(self, split: str) -> Iterable[Any]:
        """One split's rows, straight from the raw files."""
        raise NotImplementedError

    @classmethod
    def _locate(cls, source: str | Path | None) -> Path:
        if source is not None and not Path(source).exists():
            raise InputError(f"{source}: no such file or folder")
        if folder := source or os.environ.get(DATA_VARIABLE):
            found = (Path(folder, name) for name in cls.file_names)
            if path := next(filter(Path.exists, found), Path(source) if source else None):
                return path
        remedy = f"pass --source, or put it in the folder that {DATA_VARIABLE} names"
        if cls.url is None:
            raise InputError(f"{cls.file_names[0]} is needed and has no public download: {remedy}")
        try:
            download = Path(datasets.DownloadManager().download(cls.url))
        except Exception as error:  # each of datasets' transports has errors of its own
            raise InputError(f"could not download {cls.url} ({type(error).__name__}): {remedy}") from None
        named = download.with_name(f"{download.name}-{cls.file_names[0]}")  # readers go by the suffix
        if not named.exists():
            named.hardlink_to(download)
        return named

    @cached_property
    def files(self) -> list[SourceFile]:
        return list_files(self.source)

    def matching(self, *patterns: str) -> list[SourceFile]:
        """The files whose path ends in the first of `patterns` that any does."""
        for pattern in patterns:
            if found := [file for file in self.files if file.name.match(pattern)]:
                return found
        raise InputError(f"{self.source}: has no {patterns[0]}: is it the official {self.file_names[0]}?")

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="; ".join(f"{credit.title}, by {credit.authors}" for credit in self.credits),
            license="; ".join(dict.fromkeys(credit.license for credit in self.credits)),
            features=FEATURES[self.shape],
        )

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name, gen_kwargs={"split": name}) for name in self.split_names]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Any]]:
        yield from enumerate(self.rows(split))


def content_key(text: str) -> int:
    """Equal for copies of a note that differ only in case or spacing."""
    return stable_hash("".join(text.lower().split()))
