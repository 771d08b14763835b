"""Input files, wherever they lie: on disk, in a zip or on standard input. Nothing is ever extracted."""

import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from charset_normalizer import from_bytes

from clinorm.modeling.errors import InputError

MAX_ARCHIVE_BYTES = 50 * 1024**3
MAX_ARCHIVE_MEMBERS = 2_000_000
MAX_TEXT_BYTES = 32 * 1024**2
STANDARD_INPUT = "-"

_CLUTTER = re.compile(r"\..*|~\$.*|.*\.incomplete|__MACOSX|Thumbs\.db|desktop\.ini")
_REMEDY = "save it as UTF-8 or, with annotate and link, pass --encoding"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 16 * 1024**2


@dataclass(frozen=True)
class SourceFile:
    name: PurePosixPath  # relative to the folder or archive that the user named
    location: str  # for messages
    size: int
    open_binary: Callable[[], IO[bytes]]
    encoding: str | None = None

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        try:
            with self.open_binary() as stream:
                yield stream
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.location}: cannot be read: {getattr(error, 'strerror', None) or error}") from None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The decoded text, without its BOM and with its line ends untouched."""
        encoding = self.encoding or self._encoding()
        try:
            with self.open_bytes() as stream:
                yield io.TextIOWrapper(stream, "utf_8_sig" if encoding == "utf_8" else encoding, newline="")
        except UnicodeError:
            raise InputError(f"{self.location}: not {encoding} text throughout: {_REMEDY}") from None

    def read_text(self) -> str:
        if self.size > MAX_TEXT_BYTES:
            raise InputError(f"{self.location}: has {self.size:,} bytes and the limit is {MAX_TEXT_BYTES:,}: split it")
        with self.open_text() as stream:
            text = stream.read()
        if "\0" in text:
            raise InputError(f"{self.location}: not text, or UTF-16 with no BOM: {_REMEDY}")
        return text

    def _encoding(self) -> str:
        with self.open_bytes() as stream:
            sample = bytearray(stream.read(_ENCODING_SAMPLE_BYTES))
            while sample[-1:] >= b"\x80" and (more := stream.read(2)):  # never end inside a character
                sample += more
        # Only what decodes counts, not what looks tidy: real notes are messy, and nearly any bytes are Windows-1252.
        matches = from_bytes(bytes(sample), 1, 16, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise InputError(f"{self.location}: not UTF-8, UTF-16 or Windows-1252 text: {_REMEDY}")
        return match.encoding


def list_files(path: str | Path, encoding: str | None = None) -> list[SourceFile]:
    """The file itself, or the visible files of a folder or zip, sorted by name."""
    if str(path) == STANDARD_INPUT:
        return [_piped(sys.stdin.buffer, "stdin", "standard input", encoding)]
    root = Path(path)
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    if root.is_fifo():
        with root.open("rb") as stream:
            return [_piped(stream, root.name, str(root), encoding)]
    if root.is_dir():
        found = [_on_disk(file, file.relative_to(root), encoding) for file in _walk(root)]
    elif root.suffix.lower() == ".zip":
        found = _in_archive(root, encoding)
    else:
        return [_on_disk(root, Path(root.name), encoding)]
    return sorted((file for file in found if not _is_clutter(file.name)), key=lambda file: file.name.parts)


def one_file(path: str | Path, encoding: str | None = None) -> SourceFile:
    files = list_files(path, encoding)
    if len(files) != 1:
        raise InputError(f"{path}: expected one file and found {len(files)}: name the file itself")
    return files[0]


def _piped(stream: IO[bytes], name: str, location: str, encoding: str | None) -> SourceFile:
    """A pipe can be read only once, so it is held in memory."""
    data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{location}: has over {MAX_TEXT_BYTES:,} bytes, the limit for a pipe: pass a file")
    return SourceFile(PurePosixPath(name), location, len(data), partial(io.BytesIO, data), encoding)


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    for folder, _, names in os.walk(root, onerror=refuse, followlinks=True):
        yield from (Path(folder, name) for name in names)


def _is_clutter(name: PurePosixPath) -> bool:
    return any(map(_CLUTTER.fullmatch, name.parts))


def _on_disk(path: Path, name: Path, encoding: str | None) -> SourceFile:
    size = path.stat().st_size if path.exists() else 0  # a broken link is reported when it is read
    return SourceFile(PurePosixPath(name.as_posix()), str(path), size, lambda: path.open("rb"), encoding)


def _in_archive(path: Path, encoding: str | None) -> list[SourceFile]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError(f"{path}: not a zip archive, or an incomplete one") from None
    members = [member for member in archive.infolist() if not member.is_dir()]
    size = sum(member.file_size for member in members)
    if size > MAX_ARCHIVE_BYTES or len(members) > MAX_ARCHIVE_MEMBERS:
        raise InputError(
            f"{path}: unpacks to {size:,} bytes in {len(members):,} files and the limit is "
            f"{MAX_ARCHIVE_BYTES:,} bytes in {MAX_ARCHIVE_MEMBERS:,} files: split it"
        )
    files = []
    for member in members:
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{path}: the member {member.filename!r} points outside the archive")
        if member.flag_bits & 1:
            raise InputError(f"{path}: the archive has a password: unpack it first")
        files.append(SourceFile(name, f"{path}/{name}", member.file_size, partial(archive.open, member), encoding))
    return files
