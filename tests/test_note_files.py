import codecs
import csv
import io
import json
import os
import sys
import threading
import unicodedata
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from helpers import python, refusal, run, words
from hypothesis import given
from hypothesis import strategies as st
from synthetic import NOTE, NOTE_WORDS

from clinorm.formats import sources
from clinorm.formats.notes import read_notes
from clinorm.modeling.segmentation import MAX_NOTE_CHARACTERS

JSONL = ["--format", "jsonl"]


def summary(result):
    return [(line["id"], words(line["entities"])) for line in result.lines]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (NOTE, "utf-8-sig"),
        (NOTE, "utf-16"),
        ("\ufeff" + NOTE, "utf-16-be"),
        (NOTE, "cp1252"),
        (NOTE.replace("\n", "\r\n"), "utf-8"),
        (unicodedata.normalize("NFD", NOTE), "utf-8"),
        (NOTE.replace(" ", "\u00a0"), "cp1252"),
        ("👩‍⚕️🤒\n\n" + NOTE, "utf-8"),
    ],
)
def test_files_as_people_save_them(annotate, text, encoding, tmp_path):
    (tmp_path / "n.txt").write_bytes(text.encode(encoding))
    [line] = annotate(tmp_path / "n.txt", *JSONL).lines
    decoded = text.removeprefix("\ufeff")
    entities = line["entities"][-3:]
    assert [entity["code"] for entity in entities] == ["S1", "S2", "003.0"]
    assert [decoded[entity["start"] : entity["end"]] for entity in entities] == words(entities)
    assert [unicodedata.normalize("NFKC", word) for word in words(entities)] == NOTE_WORDS


@given(st.text("abc ñáéíóúÑ¿º€“\r\n", max_size=40), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_short_spanish_texts_decode_exactly(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "short.txt"
    path.write_bytes(f"año {text}".encode(encoding))
    assert next(read_notes([path]))["text"] == f"año {text}"


def write_table(path, rows):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in [["Informe de altas"], [], *rows, [None, None]]:
            workbook.active.append(row)
        workbook.save(path)
    elif path.suffix in (".parquet", ".jsonl"):
        records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        path.write_text("\n\n".join(map(json.dumps, records)))
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    else:
        with path.open("w", encoding="cp1252", newline="") as stream:
            delimiter = {"comma": ",", "semicolon": ";", "tab": "\t"}[path.stem]
            csv.writer(stream, delimiter=delimiter).writerows([["Informe de altas"], [], *rows, ["", ""]])
    return path


@pytest.mark.parametrize("name", ["comma.csv", "semicolon.csv", "tab.tsv", "t.jsonl", "t.parquet", "t.xlsx"])
def test_tables_of_notes(annotate, name, tmp_path):
    rows = [[" Nº Historia", "Texto Clínico "], ["007", NOTE], ["8", None], ["007", "Refiere mareo desde ayer."]]
    table = write_table(tmp_path / name, rows)
    result = annotate(table, "--text-column", "texto clinico", "--id-column", "nº_historia", *JSONL)
    assert summary(result) == [("007", NOTE_WORDS), ("8", []), ("007~2", ["mareo"])]
    assert "--text-column" in annotate(table, status=1).err


def test_folders_zips_and_standard_input(annotate, tmp_path, monkeypatch):
    files = {"a/n.txt": NOTE, "b/n.txt": "", "b/other.TXT": NOTE, "b/scan.pdf": "%PDF", "__MACOSX/._n.txt": "\0"}
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.extractall(tmp_path / "notes")
    for source in ("notes", "notes.zip"):
        result = annotate(tmp_path / source, *JSONL)
        assert summary(result) == [("a/n", NOTE_WORDS), ("b/n", []), ("other", NOTE_WORDS)]
        assert "Left out 1 files" in result.err
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(NOTE.encode("cp1252"))))
    assert summary(annotate("-", *JSONL)) == [("stdin", NOTE_WORDS)]


def test_an_unreadable_note_is_reported_and_the_rest_are_done(annotate, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"secreto\0\1\2")
    (tmp_path / "b.txt").write_text(NOTE)
    (tmp_path / "c.txt").write_text("x" * (MAX_NOTE_CHARACTERS + 1))
    (tmp_path / "d.txt").symlink_to(tmp_path / "gone")
    result = annotate(tmp_path, *JSONL, status=1)
    assert summary(result) == [("b", NOTE_WORDS)]
    assert all(part in result.err for part in ["a.txt: not text", "c.txt: the note has 5,000,001", "d.txt: cannot be"])
    assert "secreto" not in result.err


def test_a_bad_row_is_reported_by_line_and_the_rest_are_done(annotate, tmp_path):
    (tmp_path / "t.csv").write_text('id,text\n1,Refiere secreto, y más\n3,"Sin cerrar\n2,Refiere mareo desde ayer.\n')
    result = annotate(tmp_path / "t.csv", *JSONL, status=1)
    assert summary(result) == [("2", ["mareo"])]
    assert "t.csv, line 2: 3 cells under 2 columns" in result.err
    assert 'line 3: a " opens a cell' in result.err
    assert "secreto" not in result.err


def test_an_encoding_that_cannot_be_told_names_its_flag(annotate, tmp_path):
    (tmp_path / "n.txt").write_bytes(NOTE.encode("utf-16-le"))
    assert "--encoding" in annotate(tmp_path / "n.txt", status=1).err
    assert summary(annotate(tmp_path / "n.txt", "--encoding", "utf-16-le", *JSONL)) == [("n", NOTE_WORDS)]
    (tmp_path / "n.txt").write_bytes(codecs.BOM_UTF8 + NOTE.encode())
    assert annotate(tmp_path / "n.txt", "--encoding", "UTF8", *JSONL).lines[0]["entities"][0]["start"] == 10


def test_missing_files_and_bad_archives_are_refused(tmp_path, monkeypatch):
    assert "gone.txt: no such file" in refusal("annotate", tmp_path / "gone.txt")
    (tmp_path / "half.zip").write_bytes(b"PK\3\4")
    assert "not a zip archive" in refusal("annotate", tmp_path / "half.zip")
    with zipfile.ZipFile(tmp_path / "escape.zip", "w") as archive:
        archive.writestr("../outside.txt", NOTE)
    assert "points outside" in refusal("annotate", tmp_path / "escape.zip")
    monkeypatch.setattr(sources, "MAX_ARCHIVE_BYTES", 10)
    assert "the limit is 10 bytes" in refusal("annotate", tmp_path / "escape.zip")


def test_annotating_opens_no_connection(tmp_path):
    (tmp_path / "n.txt").write_text(NOTE)
    code = """
import json, sys
seen = []
def forbid(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        seen.append(event)
        raise OSError
sys.addaudithook(forbid)
from clinorm.cli.main import main
try:
    main(["annotate", sys.argv[1]])
except SystemExit as stop:
    print(json.dumps([stop.code, seen]))"""
    assert python(code, tmp_path / "n.txt", env={"HF_HUB_OFFLINE": "0"}) == [0, []]


def test_help_lists_the_commands_without_importing_torch():
    assert python("import sys, clinorm.cli.main; print(int('torch' in sys.modules or 'numpy' in sys.modules))") == 0
    assert all(name in run("--help").out for name in ["annotate", "link", "evaluate", "train", "publish", "demo"])
    assert "--architecture" in run("train", "tagger", "--help").out


def test_no_text_is_lost_to_a_separator(annotate, tmp_path):
    (tmp_path / "one.csv").write_text("text\nPresenta mareo, en estudio; bien.\n")
    assert [note["text"] for note in read_notes([tmp_path / "one.csv"])] == ["Presenta mareo, en estudio; bien."]
    (tmp_path / "t.tsv").write_text("id\ttext\n1\tCome bien.\nRefiere mareo.\n")
    assert "line 3: 1 cells under 2 columns" in annotate(tmp_path / "t.tsv", status=1).err


def test_a_named_pipe_is_read_whole(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[NOTE], daemon=True).start()
    assert next(read_notes([tmp_path / "pipe"]))["text"] == NOTE


def test_half_an_emoji_keeps_its_place_and_json_is_not_taken_for_text(annotate, tmp_path):
    for name in ("t.jsonl", "t.json"):
        (tmp_path / name).write_text(json.dumps({"text": "tos \ud83d seca"}))
    assert next(read_notes([tmp_path / "t.jsonl"]))["text"] == "tos \ufffd seca"
    assert ".json files are not read" in annotate(tmp_path / "t.json", status=1).err


def test_a_stray_quote_in_a_one_column_tsv_stays_text(tmp_path):
    (tmp_path / "t.tsv").write_text('text\n"mancha, roja\ntos\n')
    assert [note["text"] for note in read_notes([tmp_path / "t.tsv"])] == ['"mancha, roja', "tos"]
