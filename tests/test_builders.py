import http.server
import shutil
import threading
from functools import partial

import datasets
import pytest
from helpers import python, refusal, run

from clinorm.datasets_builders.cantemist import Cantemist
from clinorm.datasets_builders.loading import BUILDERS
from clinorm.datasets_builders.mention_splits import is_held_out_code, split_mentions


def brat(stem, text, code="8000/6"):
    return {f"{stem}.txt": text, f"{stem}.ann": f"T1\tM 0 3\t{text[:3]}\n#1\tAnnotatorNotes T1\t{code}\n"}


FILES = {
    **brat("cantemist/train-set/cantemist-norm/a", "uno"),
    **brat("cantemist/dev-set1/cantemist-norm/b", "dos"),
    **brat("cantemist/dev-set2/cantemist-norm/c", "tres"),
    **brat("cantemist/dev-set2/cantemist-norm/copy", "cuatro"),
    **brat("cantemist/test-set/cantemist-norm/d", "Cuatro "),
    "cantemist/background-set/e.txt": "cinco",
    "cantemist/background-set/copy.txt": "cuatro",
    "cantemist-valid-codes.tsv": "8000/0\tTumor benigno\tT. benigno\n8000/01\n",
    **{
        path: text
        for n in range(6)
        for path, text in brat(f"symptemist/symptemist_train/subtask1-ner/brat/{n}", "tos").items()
    },
    "symptemist/symptemist_test/subtask1-ner/txt/t.txt": "con tos",
    "symptemist/symptemist_test/subtask1-ner/txt/empty.txt": "nada",
    "symptemist/symptemist_test/subtask1-ner/tsv/x.tsv": "filename\tlabel\toff0\toff1\ttext\nt\tS\t4\t7\ttos\n",
    "symptemist/symptemist_train/subtask2-linking/x_train_subtask2.tsv": (
        "filename\tlabel\tspan_ini\tspan_end\ttext\tcode\tsem_rel\nt\tS\t9\t99\ttos\t11\tEXACT\nt\tS\t0\t1\traro\tNO_CODE\t\n"
    ),
    "symptemist/symptemist_train/subtask2-linking/x_train_subtask2_complete.tsv": "text\tcode\notro\t99\n",
    "symptemist/symptemist_train/subtask3-multi/symptemist_task3_cz.tsv": "text\tcode\nkašel\t11\n",
    "symptemist/symptemist_gazetteer/symptemist_gazetter_snomed_ES_v2.tsv": (
        "code\tlanguage\tterm\tsemantic_tag\tmainterm\n11\tes\ttos\thallazgo\t1\n"
    ),
    "distemist/training/subtrack2_linking/one_linking.tsv": "filename\tspan\tcode\nn\tgripe\t22\nn\tdos cosas\t22+33\n",
    "dictionary_distemist.tsv": "code\tlanguage\tterm\tsemantic_tag\tmainterm\n22\tes\tgripe\ttrastorno\t0\n",
    "hpo/hp.obo": "[Term]\nid: HP:1\nname: Itch\nxref: SNOMEDCT_US:44\n\n[Term]\nid: HP:2\nname: Unmapped\n",
    "hpo/hp-it.babelon.tsv": (
        "translation_value\tsubject_id\tpredicate_id\ttranslation_language\ttranslation_status\n"
        "Prurito\tHP:1\trdfs:label\tit\tCANDIDATE\nUna definizione\tHP:1\tIAO:0000115\tit\tOFFICIAL\n"
    ),
    "hpo/hp-fr.synonyms.tsv": "subject_id\ttranslation_value\nID\tAL synonym@fr\nHP:1\tPrurit\n",
    "nubes/SAMPLE-003/n.txt": "sin tos , mareo",
    "nubes/SAMPLE-003/n.ann": (
        "T1\tNegSynMarker 0 3\tsin\nT2\tDISO 4 7\ttos\nT3\tDISO 10 15\tmareo\n"
        "R1\tScope Arg1:T1 Arg2:T2\nR2\tDiscScope Arg1:T1 Arg2:T3\n"
    ),
}


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text, encoding="utf-8")
    monkeypatch.setenv("CLINORM_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("name", "split", "key", "expected"),
    [
        ("cantemist", "train", "id", ["a", "b"]),
        ("cantemist", "validation", "id", ["c"]),
        ("cantemist", "background", "id", ["e"]),
        ("cantemist-linking", "test", "code", ["8000/6"]),
        ("cantemist-codes", "train", "term", ["Tumor benigno", "T. benigno"]),
        ("symptemist", "validation", "id", ["0", "5"]),
        ("symptemist", "test", "id", ["empty", "t"]),
        ("symptemist-linking", "official_train", "code", ["11", "NO_CODE"]),
        ("symptemist-multilingual", "official_train", "language", ["es", "es", "cs"]),
        ("symptemist-gazetteer", "train", "semantic_tag", ["hallazgo"]),
        ("distemist-gazetteer", "train", "term", ["gripe"]),
        ("hpo", "train", "term", ["Itch", "Unmapped", "Prurit", "Prurito"]),
        ("open-concepts", "train", "code", ["44", "44", "44", "11", "11", "22"]),
    ],
)
def test_builders_read_the_official_layouts(downloads, name, split, key, expected):
    assert [row[key] for row in BUILDERS[name]().rows(split)] == expected


def test_nubes_scopes(downloads):
    [note] = BUILDERS["nubes"]().rows("train")
    assert [(entity["entity_group"][9:], entity["word"]) for entity in note["entities"]] == [
        ("CUE", "sin"),
        ("SCOPE", "tos"),
        ("SCOPE", "mareo"),
    ]


def test_a_zip_becomes_parquet_that_load_dataset_opens(downloads, tmp_path):
    archive = shutil.make_archive(tmp_path / "official", "zip", downloads / "cantemist")
    run("dataset", "cantemist", "--source", archive, "--output", tmp_path / "out")
    loaded = datasets.load_dataset(str(tmp_path / "out"))
    assert loaded.num_rows == {"train": 2, "validation": 1, "test": 1, "background": 1}
    assert loaded["train"][0]["entities"][0]["code"] == "8000/6"
    assert "is it the official" in refusal("dataset", "nubes", "--source", archive, "--output", tmp_path / "x")


def test_the_builder_cache_follows_the_raw_files(downloads, tmp_path):
    def first_text():
        builder = Cantemist(downloads, cache_dir=str(tmp_path / "cache"))
        builder.download_and_prepare()
        return builder.as_dataset("train")[0]["text"]

    assert first_text() == "uno"
    (downloads / "cantemist/train-set/cantemist-norm/a.txt").write_text("uno más")
    assert first_text() == "uno más"


def test_a_builder_with_no_source_downloads(downloads, tmp_path):
    shutil.make_archive(tmp_path / "served", "zip", downloads / "cantemist")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = f"""
from clinorm.datasets_builders.cantemist import Cantemist
Cantemist.url = "http://127.0.0.1:{server.server_port}/served.zip"
print(len(list(Cantemist().rows("train"))))"""
        assert python(code, env={"CLINORM_DATA": "", "HF_HUB_OFFLINE": "0"}) == 2
        server.shutdown()


def test_a_held_out_row_has_no_translation_in_training():
    rows = [
        {"text": f"{language} {n}", "code": str(n // 3), "language": language}
        for n in range(300)
        for language in ("es", "en")
    ]
    train, validation = split_mentions(rows)
    held_out = {row["text"].split()[1] for row in validation}
    assert 50 < len(held_out) < 120
    assert {row["language"] for row in train} == {"es", "en"}
    assert not any(row["text"].split()[1] in held_out or is_held_out_code(row["code"]) for row in train)


@pytest.mark.parametrize(("start", "scored"), [([], False), (["--architecture", "crf"], True)])
def test_no_score_is_given_on_notes_that_the_starting_model_learned(start, scored, downloads, tmp_path):
    data = ["--train", "cantemist", "--validation", "cantemist:validation", "--max-steps", 2]
    result = run("train", "tagger", *data, *start, "--output-dir", tmp_path / "model")
    assert ("| cantemist:validation |" in (tmp_path / "model/README.md").read_text(encoding="utf-8")) == scored
    assert ("No score is given for cantemist:validation" in result.err) != scored
