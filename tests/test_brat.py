import pytest
from helpers import refusal

from clinorm.datasets_builders.loading import load_documents


@pytest.fixture
def read(tmp_path):
    def read(text, annotations):
        (tmp_path / "n.txt").write_bytes(text.encode())
        (tmp_path / "n.ann").write_bytes(annotations.encode())
        return load_documents(str(tmp_path)).rows[0]["entities"]

    return read


def test_every_kind_of_line(read):
    lines = [
        "T1\tS 0 5;15 22\tdolor costado",
        "T2\tS 24 27\ttos",
        "R1\tCausa Arg1:T1 Arg2:T2\t",
        "E1\tS:T1 Tema:T2",
        "*\tEquiv T1 T2",
        "A1\tGrave T1",
        "A2\tAssertion T2 negated",
        "N1\tReference T1 SCT:042\tDolor",
        "#1\tAnnotatorNotes T1\trevisar",
        "#2\tAnnotatorNotes T2\thay que mirarlo",
    ]
    assert read("dolor leve del costado, tos", "\r\n".join(lines)) == [
        {
            "entity_group": "S",
            "word": "dolor leve del costado",
            "start": 0,
            "end": 22,
            "fragments": [[0, 5], [15, 22]],
            "code": "042",
        },
        {"entity_group": "S", "word": "tos", "start": 24, "end": 27, "assertion": "negated"},
    ]


@pytest.mark.parametrize("line", ["T1\tS 0 3;4 8\ttos seca", "T1\tS 0 8\ttos seca", "T1\tS 0 8\ttos\nseca"])
def test_a_line_break_inside_a_mention(read, line):
    assert read("tos\nseca", line + "\n") == [{"entity_group": "S", "word": "tos\nseca", "start": 0, "end": 8}]


@pytest.mark.parametrize("offsets", ["6 9", "4 7"])
def test_crlf_offsets_counted_either_way(read, offsets):
    [entity] = read("a\r\nb\r\ntos", f"T1\tS {offsets}\ttos\n")
    assert (entity["start"], entity["end"], entity["word"]) == (6, 9, "tos")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T2\tS 1 4\ttos", "the annotation's text is not what the note has at offsets 1 4"),
        ("T2\tS x", "not a brat annotation"),
    ],
)
def test_a_wrong_annotation_names_its_file_line_and_cause(line, message, tmp_path):
    (tmp_path / "n.txt").write_text("tos seca")
    (tmp_path / "n.ann").write_text(f"T1\tS 0 3\ttos\n{line}\n")
    assert f"n.ann, line 2: {message}" in refusal("evaluate", tmp_path, tmp_path)


def test_a_wrong_row_of_a_span_table_names_its_line(tmp_path):
    (tmp_path / "n.txt").write_text("tos seca")
    (tmp_path / "s.tsv").write_text("filename\tlabel\tspan_ini\tspan_end\ttext\nn\tS\t0\t4\tseca\n")
    assert "s.tsv, line 2: the annotation's" in refusal(
        "dataset", tmp_path / "s.tsv", "--texts", tmp_path, "--output", tmp_path / "d"
    )
