"""Whatever a user names as data (a builder, files, a datasets folder or a Hub id) into rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import datasets

from clinorm.datasets_builders import cantemist, distemist, hpo, nubes, open_concepts, symptemist
from clinorm.datasets_builders.builder import Credit, SourceBuilder
from clinorm.formats.annotated import as_document, read_annotated
from clinorm.formats.coding_tsv import CODING_COLUMNS
from clinorm.formats.mentions import CODED_MENTION_COLUMNS, read_mentions
from clinorm.formats.notes import read_notes
from clinorm.formats.sources import list_files, one_file
from clinorm.formats.span_tsv import SPAN_COLUMNS
from clinorm.formats.tables import TABLE_SUFFIXES, has_columns
from clinorm.formats.terminology import is_terminology, read_terminologies
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Concept, Document, Mention

BUILDERS: dict[str, type[SourceBuilder]] = {
    "cantemist": cantemist.Cantemist,
    "cantemist-linking": cantemist.CantemistLinking,
    "cantemist-codes": cantemist.CantemistCodes,
    "symptemist": symptemist.Symptemist,
    "symptemist-linking": symptemist.SymptemistLinking,
    "symptemist-multilingual": symptemist.SymptemistMultilingual,
    "symptemist-gazetteer": symptemist.SymptemistGazetteer,
    "distemist": distemist.Distemist,
    "distemist-linking": distemist.DistemistLinking,
    "distemist-gazetteer": distemist.DistemistGazetteer,
    "nubes": nubes.Nubes,
    "hpo": hpo.Hpo,
    "hpo-snomed": hpo.HpoSnomed,
    "open-concepts": open_concepts.OpenConcepts,
}
PRIVATE_DATA = "private data"

Row = TypeVar("Row")


@dataclass
class Data(Generic[Row]):
    rows: list[Row]
    name: str = PRIVATE_DATA  # for cards and configs, so never a path
    credits: tuple[Credit, ...] = ()
    system: str | None = None
    default_language: str | None = None

    @property
    def languages(self) -> set[str]:
        rows: list[Any] = self.rows
        return {language for row in rows if (language := row.get("language") or self.default_language)}


@dataclass(frozen=True)
class DataName:
    """`NAME[:SPLIT[+SPLIT]][@LANGUAGE[,LANGUAGE]]`. A path that exists is taken whole."""

    name: str
    splits: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, languages: Sequence[str] = ()) -> "DataName":
        match = re.fullmatch(r"(.+?)(?::([\w+]+))?(?:@([\w,]+))?", text)
        if match is None or Path(text).exists():
            return cls(text, (), tuple(languages))
        splits, own_languages = (tuple(re.findall(r"\w+", part or "")) for part in match.groups()[1:])
        return cls(match[1], splits, own_languages or tuple(languages))

    @property
    def is_files(self) -> bool:
        return self.name not in BUILDERS and not self.is_hub_id and not self.is_dataset_folder

    @property
    def is_hub_id(self) -> bool:
        path = Path(self.name)
        return bool(re.fullmatch(r"\w[\w-]*/\w[\w-]*", self.name)) and not path.parent.exists()

    @property
    def is_dataset_folder(self) -> bool:
        markers = ("dataset_dict.json", "state.json", "train.parquet", "test.parquet", "*/train*.parquet")
        return any(any(Path(self.name).glob(marker)) for marker in markers)


def load_documents(source: str, texts: str | None = None) -> Data[Document]:
    name = DataName.parse(source)
    if name.is_files:
        return Data(list(read_annotated(list_files(name.name), list_files(texts) if texts else None)))
    data = _load_named(name, "documents")
    data.rows = [as_document(row, f"{name.name}, row {number}") for number, row in enumerate(data.rows, start=1)]
    return data


def load_corpus(source: str, texts: str | None = None) -> Data[Document]:
    """Documents that have their texts."""
    corpus = load_documents(source, texts)
    if any(document["entities"] and not document["text"] for document in corpus.rows):
        raise InputError(f"{source}: has annotations without their notes: pass --texts")
    return corpus


def load_unlabelled(source: str, text_column: str | None = None) -> Data[Document]:
    name = DataName.parse(source)
    if name.is_files:
        return Data(list(read_notes([name.name], text_column)))
    data = _load_named(name, "documents")
    data.rows = [
        {"id": str(index), "text": row[text_column or "text"], "entities": []} for index, row in enumerate(data.rows)
    ]
    return data


def load_mentions(source: str, languages: Sequence[str] = ()) -> Data[Mention]:
    name = DataName.parse(source, languages)
    if name.is_files:
        return Data(_in_languages(read_mentions(one_file(name.name)), name))
    return _load_named(name, "mentions")


def load_concepts(source: str, languages: Sequence[str] = ()) -> Data[Concept]:
    name = DataName.parse(source, languages)
    if name.is_files:
        return Data(_in_languages(read_terminologies(list_files(name.name)), name))
    return _load_named(name, "concepts")


def shape_of(source: str) -> str:
    """Whether `source` holds "documents", "mentions", "concepts", or only each note's codes: "coding"."""
    name = DataName.parse(source)
    if name.name in BUILDERS:
        return BUILDERS[name.name].shape
    if not name.is_files:
        columns = next(iter(next(iter(_dataset(name).values()))))
        return "concepts" if "term" in columns else "mentions" if "code" in columns else "documents"
    files = list_files(name.name)
    if any(file.suffix == ".ann" for file in files):
        return "documents"
    if len(files) == 1 and files[0].suffix in TABLE_SUFFIXES:
        layouts = {"documents": SPAN_COLUMNS, "mentions": CODED_MENTION_COLUMNS, "coding": CODING_COLUMNS}
        if shape := next((shape for shape, wanted in layouts.items() if has_columns(files[0], wanted)), None):
            return shape
    return "concepts" if any(map(is_terminology, files)) else "documents"


def all_splits(
    name: str, source: str | None, texts: str | None
) -> tuple[str, dict[str, Iterable[Any]], tuple[Credit, ...]]:
    """The shape, each split's rows, and the credits."""
    if name in BUILDERS:
        builder = BUILDERS[name](source)
        return builder.shape, {split: builder.rows(split) for split in builder.split_names}, builder.credits
    if not Path(name).exists():
        raise InputError(f"{name}: no such file or folder, and not one of {', '.join(BUILDERS)}")
    shape = shape_of(name)
    if shape == "concepts":
        return shape, {"train": read_terminologies(list_files(name))}, ()
    if shape == "mentions":
        return shape, {"train": load_mentions(name).rows}, ()
    return "documents", {"train": load_corpus(name, texts).rows}, ()


def own_validation(source: str) -> str | None:
    """The validation split that comes with a training set, unless the user trains on it."""
    name = DataName.parse(source)
    if name.is_files or "validation" in name.splits:
        return None
    splits = BUILDERS[name.name].split_names if name.name in BUILDERS else _dataset(name)
    return f"{name.name}:validation" if "validation" in splits else None


def _load_named(name: DataName, shape: str) -> Data[Any]:
    splits = name.splits or ("train",)
    public_name = f"{name.name}:{'+'.join(splits)}" if name.splits else name.name
    if name.name in BUILDERS:
        kind = BUILDERS[name.name]
        if kind.shape != shape:
            fitting = ", ".join(key for key, builder in BUILDERS.items() if builder.shape == shape)
            raise InputError(f"{name.name} holds {kind.shape}, and {shape} are needed here: try {fitting}")
        _check_splits(name, splits, kind.split_names)
        builder = kind()
        rows = _in_languages((row for split in splits for row in builder.rows(split)), name)
        return Data(rows, public_name, kind.credits, kind.system, "es")
    dataset = _dataset(name)
    _check_splits(name, splits, dataset)
    rows = _in_languages((row for split in splits for row in _plain_rows(dataset[split])), name)
    return Data(rows, public_name if name.is_hub_id else PRIVATE_DATA)


def _dataset(name: DataName) -> Any:
    if Path(name.name, "state.json").exists():
        return {"train": datasets.load_from_disk(name.name)}
    if Path(name.name, "dataset_dict.json").exists():
        return datasets.load_from_disk(name.name)
    try:
        # Streaming leaves no copy of a local corpus in datasets' cache.
        return datasets.load_dataset(name.name, streaming=not name.is_hub_id)
    except (FileNotFoundError, ConnectionError):
        raise InputError(f"{name.name}: no such file, folder or builder, and no Hub dataset in reach") from None


def _plain_rows(split: Any) -> Iterator[dict[str, Any]]:
    """Rows with integer tags spelled out."""
    tags = getattr((split.features or {}).get("ner_tags"), "feature", None)
    for row in split:
        yield {**row, "ner_tags": tags.int2str(row["ner_tags"])} if hasattr(tags, "int2str") and tags else row


def _check_splits(name: DataName, wanted: Iterable[str], present: Iterable[str]) -> None:
    if missing := set(wanted) - set(present):
        raise InputError(f"{name.name} has no split {min(missing)!r}: it has {', '.join(present)}")


def _in_languages(rows: Iterable[Any], name: DataName) -> list[Any]:
    return [row for row in rows if not name.languages or row.get("language") in name.languages]
