import json
import sys
import unicodedata

import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

import clinorm
from clinorm.runtime.loading import BUNDLED

EXAMPLES = [path.read_text(encoding="utf-8") for path in sorted((ROOT / "examples").glob("*.txt"))]


@pytest.fixture(scope="module")
def nlp():
    return clinorm.load()


def summary(entities):
    return [(entity["start"], entity["end"], entity["assertion"], entity["code"]) for entity in entities]


def test_it_finds_asserts_and_codes(nlp):
    found = nlp("Refiere cefalea y niega náuseas. La biopsia muestra un adenocarcinoma.")
    assert [(e["entity_group"], e["word"], e["assertion"], e["code"], e["name"]) for e in found] == [
        ("SINTOMA", "cefalea", "present", "25064002", None),
        ("SINTOMA", "náuseas", "negated", "422587007", None),
        ("MORFOLOGIA_NEOPLASIA", "adenocarcinoma", "present", "8140/3", None),
    ]
    assert found[0]["system"] == "http://snomed.info/sct"
    assert [(e["word"], e["assertion"]) for e in nlp("El paciente está afebril.")] == [("afebril", "present")]


def test_case_and_accents_change_nothing(nlp):
    for text in EXAMPLES:
        unaccented = unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode()
        assert summary(nlp(text.upper())) == summary(nlp(unaccented)) == summary(nlp(text)) != []


def test_precisions_agree_and_a_note_does_not_depend_on_its_batch(nlp):
    assert "int8" in nlp.precision
    assert nlp(EXAMPLES) == [nlp(text) for text in EXAMPLES]
    for precision in ("fp32", "bf16"):
        assert list(map(summary, clinorm.load(precision=precision)(EXAMPLES))) == list(map(summary, nlp(EXAMPLES)))


@given(st.lists(st.text(st.characters(), max_size=8) | st.sampled_from([" fiebre ", " carcinoma ", "\r\n", "\ud83d"])))
def test_a_word_is_always_its_slice(nlp, parts):
    text = "".join(parts)
    assert all(entity["word"] == text[entity["start"] : entity["end"]] for entity in nlp(text))


def test_it_is_small_and_holds_no_terms():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*") if path.is_file()) <= 45e6
    assert [json.loads(path.read_bytes())["names"] for path in BUNDLED.rglob("concepts.json")] == [{}, {}]


def test_no_latin_letter_is_unknown(nlp):
    letters = [
        c for c in map(chr, range(sys.maxunicode)) if c.isalpha() and unicodedata.name(c, "").startswith("LATIN")
    ]
    tokenizer = nlp.model.encoders[0].backbone.tokenizer
    assert "<unk>" not in map(tokenizer.id_to_token, tokenizer.encode(" ".join(letters)).ids)
