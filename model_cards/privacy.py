"""What may leave the building, and what may not."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import pyarrow.parquet

from clinorm import modeling
from clinorm.modeling.errors import InputError

_MODEL_FILES = {
    "README.md", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json",
    "special_tokens_map.json", "modules.json", "sentence_bert_config.json",
    *(path.name for path in Path(modeling.__file__).parent.glob("[!_]*.py")),
}  # fmt: skip
_SIDE_FILES = ("*backbone/tokenizer.json", "head*/concepts.json", "1_Pooling/config.json")
_SECRET = re.compile(r"""\bhf_[A-Za-z0-9]{30,}|["'\s](?:/(?:home|Users|root|tmp|mnt|data|srv|var|opt)/|[A-Z]:\\)\S""")
# A SNOMED CT concept id has 00 or 10 before its check digit.
_LICENSED_CODE = re.compile(r"C\d{7}|[1-9]\d{2,14}[01]0\d")


def is_model_file(name: PurePosixPath) -> bool:
    """Anything else in a model's folder, such as a checkpoint, a log, a pickle or a stray note, stays behind."""
    return str(name) in _MODEL_FILES or (len(name.parts) == 2 and any(map(name.match, _SIDE_FILES)))


def is_dataset_file(name: PurePosixPath, card: str) -> bool:
    """Only the Parquet files that the card lists."""
    return str(name) == "README.md" or (name.suffix == ".parquet" and f"- {name}\n" in card)


def check_no_secrets(folder: Path, source: str) -> None:
    for name in ("README.md", "config.json", "tokenizer_config.json"):
        if (folder / name).exists() and _SECRET.search((folder / name).read_text(encoding="utf-8")):
            raise InputError(f"{source}: {name} holds a local path or an access token: remove it first")


def check_no_licensed_text(folder: Path, source: str) -> None:
    if any(map(_LICENSED_CODE.fullmatch, _named_codes(folder))):
        raise InputError(
            f"{source}: holds terms under what look like SNOMED CT or UMLS codes, and those licences forbid giving "
            "the terms to the public. Keep the repo private, train the linker with --keep-names false or, if your "
            "licence allows it, pass --allow-licensed-text"
        )


def _named_codes(folder: Path) -> Iterator[str]:
    for path in folder.rglob("concepts.json"):
        yield from json.loads(path.read_bytes())["names"]
    for path in folder.rglob("*.parquet"):
        table = pyarrow.parquet.ParquetFile(path)
        if {"code", "term"} <= set(table.schema_arrow.names):
            codes: Iterable[str | None] = table.read(["code"])["code"].unique().to_pylist()
            yield from filter(None, codes)
