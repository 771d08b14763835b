"""Notes to annotate: files, folders, a zip, standard input, or the rows of a table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from clinorm.formats.sources import SourceFile, list_files
from clinorm.formats.tables import TABLE_SUFFIXES, Columns, OnError, read_table, stop
from clinorm.modeling.errors import InputError
from clinorm.modeling.records import Document
from clinorm.modeling.segmentation import check_length

_NOT_TEXT = (
    ".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".ods", ".json", ".png", ".jpg", ".jpeg", ".tif", ".gz", ".zip",
)  # fmt: skip
_NOT_NOTES = (".ann", ".conf")


def note_files(paths: Iterable[str | Path], tables: bool, encoding: str | None = None) -> tuple[list[SourceFile], int]:
    """The files to read, and how many others the folders and archives hold. Tables there count only if `tables`."""
    chosen: list[SourceFile] = []
    skipped = 0
    for path in paths:
        files = list_files(path, encoding)
        if Path(path).is_dir() or Path(path).suffix.lower() == ".zip":
            files = [file for file in files if file.suffix not in _NOT_NOTES]
            texts = [file for file in files if file.suffix in (".txt", ".text", "")]
            notes = [file for file in files if file.suffix in TABLE_SUFFIXES] if tables or not texts else texts
            if not notes:
                raise InputError(f"{path}: holds no {'tables' if tables else '.txt files or tables'}")
            skipped += len(files) - len(notes)
            files = notes
        chosen += files
    return chosen, skipped


def read_note_files(
    files: Sequence[SourceFile], text_column: str | None = None, id_column: str | None = None, on_error: OnError = stop
) -> Iterator[Document]:
    """Stream the notes, each with an id of its own: a repeated one gets `~2`, `~3` and so on."""
    stems = Counter(file.name.stem for file in files)
    uses: Counter[str] = Counter()
    for file in files:
        stem = file.name.stem if stems[file.name.stem] == 1 else str(file.name.with_suffix(""))
        place = ""
        try:
            for place, given_id, text in _texts(file, stem, text_column, id_column, on_error):
                try:
                    check_length(text)
                except InputError as error:
                    on_error(InputError(f"{place}: {error}"))
                    continue
                note_id = given_id
                while uses[note_id]:
                    uses[given_id] += 1
                    note_id = f"{given_id}~{uses[given_id]}"
                uses[note_id] = 1
                yield {"id": note_id, "text": text, "entities": []}
        except InputError as error:
            on_error(InputError(f"{error} (nothing after {place} was read)") if place else error)


def read_notes(paths: Iterable[str | Path], text_column: str | None = None) -> Iterator[Document]:
    return read_note_files(note_files(paths, tables=bool(text_column))[0], text_column)


def _texts(
    file: SourceFile, stem: str, text_column: str | None, id_column: str | None, on_error: OnError
) -> Iterator[tuple[str, str, str]]:
    if file.suffix in _NOT_TEXT:
        raise InputError(
            f"{file.location}: {file.suffix} files are not read: save it as text, CSV, TSV, JSONL, Parquet or xlsx"
        )
    if file.suffix not in TABLE_SUFFIXES and not text_column:
        yield file.location, stem, file.read_text()
        return
    text = {"text": [text_column] if text_column else ["text", "texto"]}
    hint = "name the columns with --text-column and --id-column"
    columns = Columns(text | {"id": [id_column]}, hint=hint) if id_column else Columns(text, {"id": ["id"]}, hint)
    for number, (place, row) in enumerate(read_table(file, columns, on_error), start=1):
        yield place, row.get("id", "").strip() or f"{stem}-{number}", row["text"]
