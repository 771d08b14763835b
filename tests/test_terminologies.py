import datasets
import openpyxl
import pytest
from helpers import refusal, run
from synthetic import NOTE

from clinorm.datasets_builders.loading import load_concepts

ROWS = [
    ("003.0", "NA"),
    ("042", "null"),
    ("123456789012345678", "náuseas"),
    ("7", '"mancha'),
    ("8", 'de 5"'),
    ("9", "tos"),
]


def read(path, *keys):
    return [tuple(row.get(key) for key in keys or ("code", "term")) for row in load_concepts(str(path)).rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_codes_and_terms_stay_as_typed_and_stray_quotes_swallow_nothing(encoding, line_end, tmp_path):
    lines = ["Catálogo 2024", "", " CODE \tTerm", *map("\t".join, ROWS), "\t", ""]
    (tmp_path / "t.tsv").write_bytes(line_end.join(lines).encode(encoding))
    assert read(tmp_path / "t.tsv") == ROWS


def test_csv_quoting_inside_a_tsv(tmp_path):
    (tmp_path / "t.tsv").write_text(
        'code\tterm\n1\t"signo ""de la bandera"""\n2\t"en diana" típica\n3\t"dos\nlíneas"\n'
    )
    assert read(tmp_path / "t.tsv") == [
        ("1", 'signo "de la bandera"'),
        ("2", '"en diana" típica'),
        ("3", "dos\nlíneas"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("code,term\n1,tos\n1.47E+016,fiebre\n", "line 3: a spreadsheet has turned a code into 1.47E+016"),
        ("code;term\n1,47E+16;fiebre\n", "line 2: a spreadsheet"),
        ('code,term\n1,"tos\n2,fiebre\n', 'line 2: a " opens a cell and is never closed'),
        ("code,term\nNO_CODE,tos\n", "has no coded term"),
        ("code,term\n1,\n", "line 2: the row has no term"),
        ("1,tos\n2,fiebre\n", "found no header with 'code' and 'term'"),
        ("code,term,Term\n1,a,b\n", "two columns are called"),
    ],
)
def test_a_damaged_table_names_the_line_and_the_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    assert message in refusal("train", "linker", "--terminology", tmp_path / "t.csv", "--output-dir", tmp_path / "m")


def test_spreadsheet_numbers_read_as_they_are_shown(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("code", "term"), (386661006, "fiebre"), (3, "salmonela"), ("123456789012345678", "NA")]:
        workbook.active.append(row)
    workbook.active["A3"].number_format = "000.0"
    workbook.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == [("386661006", "fiebre"), ("003.0", "salmonela"), ("123456789012345678", "NA")]
    workbook.active.append((1.47e16, "tos"))
    workbook.save(tmp_path / "t.xlsx")
    assert "row 5: a spreadsheet" in refusal("dataset", tmp_path / "t.xlsx", "--output", tmp_path / "d")


def test_a_terminology_names_the_codes(annotate, tmp_path):
    (tmp_path / "n.txt").write_text(NOTE)
    (tmp_path / "g.tsv").write_text(
        "code\tlanguage\tterm\tsemantic_tag\tmainterm\nS1\tes\tcalor\tx\t0\nS1\tes\tPirexia\tx\t1\n"
    )
    [line] = annotate(tmp_path / "n.txt", "--terminology", tmp_path / "g.tsv", "--format", "jsonl").lines
    assert [entity["name"] for entity in line["entities"]] == ["Pirexia", "tos seca", "mareo"]


def test_obo(tmp_path):
    (tmp_path / "o.obo").write_text(
        'format-version: 1.2\n\n[Term]\nid: X:1\nname: Fever ! a comment\nsynonym: "A \\"hot\\" spell" EXACT []\n'
        'synonym: "Warmth" BROAD []\n\n[Term]\nid: X:2\nname: Old\nis_obsolete: true\n\n[Typedef]\nid: r\nname: in\n'
    )
    assert read(tmp_path / "o.obo", "code", "term", "preferred") == [
        ("X:1", "Fever", True),
        ("X:1", 'A "hot" spell', False),
    ]


def test_mrconso_becomes_one_config_a_language(tmp_path):
    rows = [("C0000001", "SPA", '"fiebre', "N"), ("C0000001", "ENG", "Fever", "N"), ("C0000002", "ENG", "Old", "O")]
    lines = [f"{cui}|{language}|P|L1|PF|S1|Y|A1||||SRC|PT|1|{term}|0|{flag}||\n" for cui, language, term, flag in rows]
    (tmp_path / "MRCONSO.RRF").write_text("".join(lines))
    run("dataset", tmp_path / "MRCONSO.RRF", "--output", tmp_path / "umls")
    assert list(datasets.load_dataset(str(tmp_path / "umls"), "es")["train"]["term"]) == ['"fiebre']
    assert sorted(read(tmp_path / "umls")) == [("C0000001", '"fiebre'), ("C0000001", "Fever")]


def test_rf2_keeps_active_descriptions_of_active_concepts(tmp_path):
    name, synonym = "900000000000003001", "900000000000013009"
    rows = [
        ("id", "effectiveTime", "active", "conceptId", "languageCode", "typeId", "term"),
        ("1", "20200101", "1", "100", "es", name, "fiebre (alta) (hallazgo)"),
        ("2", "20200101", "1", "100", "es", synonym, "calentura (vulgar)"),
        ("3", "20210101", "0", "100", "es", synonym, "retirado"),
        ("3", "20200101", "1", "100", "es", synonym, "retirado"),
        ("4", "20200101", "1", "200", "es", synonym, "de un concepto retirado"),
    ]
    (tmp_path / "sct2_Description_Snapshot-es_INT_20210101.txt").write_text("\r\n".join(map("\t".join, rows)))
    (tmp_path / "sct2_Concept_Snapshot_INT_20210101.txt").write_text("id\teffectiveTime\tactive\n200\t20200101\t0\n")
    assert read(tmp_path, "code", "term", "semantic_tag", "preferred") == [
        ("100", "fiebre (alta)", "hallazgo", True),
        ("100", "calentura (vulgar)", "hallazgo", False),
    ]
