import csv
from html.parser import HTMLParser

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import NOTE

from clinorm.datasets_builders.loading import load_documents
from clinorm.formats.coding_tsv import read_coding_tsv
from clinorm.formats.outputs import NOTE_FORMATS
from clinorm.formats.sources import one_file

KEYS = ("entity_group", "word", "start", "end", "code")


@st.composite
def notes(draw):
    characters = st.sampled_from(' \t\r\n"ñ;') | st.characters(exclude_categories=["Cs"], exclude_characters="\0")
    text, entities = draw(st.text(characters, max_size=5)), []
    for middle in draw(st.lists(st.text(characters, max_size=8), min_size=1, max_size=3)):
        word = draw(st.sampled_from('a"=é')) + middle + draw(st.sampled_from('z"'))
        span = {"start": len(text), "end": len(text) + len(word)}
        entities.append(
            {
                "entity_group": "S",
                "word": word,
                **span,
                "code": draw(st.sampled_from(["042", "8000/6"])),
                "assertion": "negated",
            }
        )
        text += word + draw(st.text(characters, max_size=3))
    return {"id": "n", "text": text, "entities": entities}


@pytest.mark.parametrize("name", ["jsonl", "tsv", "brat", "parquet", "xlsx"])
@given(note=notes())
def test_what_is_written_reads_back(name, tmp_path_factory, note):
    path = tmp_path_factory.mktemp("out") / f"out.{name}"
    NOTE_FORMATS.write(name, [note], path)
    [back] = load_documents(str(path)).rows
    keys = KEYS if name == "tsv" else (*KEYS, "assertion")
    assert [[entity[key] for key in keys] for entity in back["entities"]] == [
        [e[key] for key in keys] for e in note["entities"]
    ]
    assert name != "brat" or back == note


@given(note=notes())
def test_the_coding_layout_reads_back(tmp_path_factory, note):
    path = tmp_path_factory.mktemp("out") / "out.tsv"
    NOTE_FORMATS.write("coding-tsv", [note], path)
    assert read_coding_tsv(one_file(path)) == {"n": list(dict.fromkeys(entity["code"] for entity in note["entities"]))}


def hostile(text, note_id="n"):
    entity = {"entity_group": "S", "word": text, "start": 0, "end": len(text), "code": "123456789012345678"}
    return [{"id": note_id, "text": text, "entities": [entity]}]


def test_note_text_is_never_a_formula_but_the_submission_is_verbatim(tmp_path):
    for name in ("csv", "xlsx", "tsv"):
        NOTE_FORMATS.write(name, hostile("=1+1", "@id"), tmp_path / f"o.{name}")
    row = list(csv.reader((tmp_path / "o.csv").read_text("utf-8-sig").splitlines()))[1]
    assert (row[0], row[4]) == ("'@id", "'=1+1")
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("E2", "I2")] == [
        ("=1+1", "s"),
        ("123456789012345678", "s"),
    ]
    assert (
        tmp_path / "o.tsv"
    ).read_text() == "filename\tlabel\tstart_span\tend_span\ttext\tcode\n@id\tS\t0\t4\t=1+1\t123456789012345678\n"


def test_note_text_is_never_markup_and_nested_entities_show(tmp_path):
    text = '<script>alert(1)</script><img src="x">'
    [note] = hostile(text, "<iframe>")
    note["entities"].append({"entity_group": "T", "word": "alert", "start": 8, "end": 13, "assertion": "negated"})
    NOTE_FORMATS.write("html", [note], tmp_path / "o.html")
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = (
        lambda tag, attributes: tags.append((tag, dict(attributes))),
        texts.append,
    )
    parser.feed((tmp_path / "o.html").read_text())
    assert {tag for tag, _ in tags}.isdisjoint({"script", "img", "iframe", "link"})
    assert [attributes["title"] for tag, attributes in tags if tag == "mark"] == ["S", "S, T", "S"]
    assert {text, "T · negated"} <= set(texts)


def test_note_text_never_drives_the_terminal(capsys):
    NOTE_FORMATS.write("table", hostile("a\x1b[2Jb"), None)
    assert "a\ufffd[2Jb" in capsys.readouterr().out


def test_brat_ids_stay_inside_the_folder_and_apart(tmp_path):
    NOTE_FORMATS.write("brat", [hostile("x", name)[0] for name in ("../up", "/abs", "a:b", "a?b", "")], tmp_path / "o")
    assert [path.name for path in tmp_path.iterdir()] == ["o"]
    assert len(load_documents(str(tmp_path / "o")).rows) == 5


def test_the_default_is_a_table_and_the_suffix_picks_the_format(annotate, tmp_path):
    (tmp_path / "n.txt").write_text(NOTE)
    lines = annotate(tmp_path / "n.txt").out.splitlines()
    assert [lines[0], lines[2].split()[:4]] == ["n", ["10-16", "SINTOMA", "fiebre", "S1"]]
    for suffix in ("parquet", "jsonl", "csv"):
        annotate(tmp_path / "n.txt", "--output", tmp_path / f"o.{suffix}")
        assert [e["code"] for e in load_documents(str(tmp_path / f"o.{suffix}")).rows[0]["entities"]] == [
            "S1",
            "S2",
            "003.0",
        ]
    assert annotate(tmp_path / "n.txt", "--format", "tsv").out.splitlines()[1] == "n\tSINTOMA\t10\t16\tfiebre\tS1"
    assert "--format" in annotate(tmp_path / "n.txt", "--output", tmp_path / "o.doc", status=1).err


@pytest.mark.parametrize("name", ["jsonl", "brat", "parquet", "csv", "xlsx"])
def test_an_empty_note_is_not_a_missing_one(name, tmp_path):
    empty = {"id": "n", "text": "", "entities": []}
    NOTE_FORMATS.write(name, [empty], tmp_path / f"o.{name}")
    assert load_documents(str(tmp_path / f"o.{name}")).rows == [empty]


def test_nothing_is_overwritten_unasked(annotate, tmp_path):
    (tmp_path / "n.txt").write_text(NOTE)
    (tmp_path / "o.jsonl").write_text("mine")
    assert "already exists" in annotate(tmp_path / "n.txt", "--output", tmp_path / "o.jsonl", status=1).err
    assert "also an input" in annotate(tmp_path / "n.txt", "--output", tmp_path / "n.txt", "--overwrite", status=1).err
    assert (tmp_path / "o.jsonl").read_text() == "mine"
    annotate(tmp_path / "n.txt", "--output", tmp_path / "o.jsonl", "--overwrite")
    assert "fiebre" in (tmp_path / "o.jsonl").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["n.txt", "o.jsonl"]
