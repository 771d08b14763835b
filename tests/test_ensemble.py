"""Ensembles, and the students that learn from them."""

import pytest
from helpers import QUICK, refusal, run, words
from synthetic import NOTE, NOTE_WORDS, documents

import clinorm
from clinorm.formats.brat import write_brat
from clinorm.modeling import ClinormEnsemble
from clinorm.modeling.configuration_clinorm import TaggerConfig
from clinorm.modeling.modeling_tagger import SpanFinder
from clinorm.modeling.records import Span

CRF = ["--architecture", "crf", "--num-train-epochs", 12, *QUICK]
HEARD = ["fiebre", "vértigo"]


def tagger_of(folder, label, keep):
    notes = [
        {**note, "entities": [{**e, "entity_group": label} for e in note["entities"] if keep(e["code"])]}
        for note in documents(40)
    ]
    write_brat(notes, folder / "notes")
    run("train", "tagger", *CRF, "--train", folder / "notes", "--output-dir", folder / "tagger")
    return folder / "tagger"


@pytest.fixture(scope="module")
def deaf(tmp_path_factory):
    """A tagger that was never shown a cough."""
    return tagger_of(tmp_path_factory.mktemp("deaf"), "SINTOMA", lambda code: code != "S2")


def test_a_span_needs_a_majority(model, deaf, tmp_path):
    run("ensemble", deaf, model("bilstm"), model("bert"), "--output-dir", tmp_path / "two")
    run("ensemble", deaf, deaf, model("bert"), "--output-dir", tmp_path / "one")
    assert words(clinorm.load(tmp_path / "two")(NOTE)) == NOTE_WORDS
    assert words(clinorm.load(tmp_path / "one")(NOTE)) == HEARD


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--weight", 1, "--weight", 3], NOTE_WORDS),
        (["--weight", 1, "--weight", 1], HEARD),
        (["--method", "average", "--weight", 1, "--weight", 3], NOTE_WORDS),
        (["--method", "average", "--weight", 3, "--weight", 1], HEARD),
        (["--method", "average", "--min-score", 0.3], NOTE_WORDS),
    ],
)
def test_weights_and_the_cut_settle_a_disagreement(options, expected, model, deaf, tmp_path):
    run("ensemble", deaf, model("bilstm"), *options, "--output-dir", tmp_path / "both")
    assert words(clinorm.load(tmp_path / "both")(NOTE)) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--weight", 1], "once for each"),
        (["--weight", 1, "--weight", 0], "over 0"),
        (["--min-score", 0.3], "--method average"),
        (["--method", "mean"], "vote or average"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(options, cause, deaf, tmp_path):
    assert cause in refusal("ensemble", deaf, deaf, *options, "--output-dir", tmp_path / "both")


class Opinion(SpanFinder):
    config_class = TaggerConfig
    labels = ("S", "NEGATION_SCOPE")

    def __init__(self, *spans):
        super().__init__(TaggerConfig())
        self.spans = [Span(*span) for span in spans]

    def possible_spans(self, texts):
        return [self.spans for _ in texts]


def test_an_average_keeps_the_likelier_rival_and_a_scope_whose_end_is_in_doubt():
    members = [
        Opinion((0, 4, "S", 0.9), (0, 9, "S", 0.1), (20, 24, "NEGATION_SCOPE", 0.5), (30, 34, "S", 0.5)),
        Opinion((0, 9, "S", 0.7), (20, 28, "NEGATION_SCOPE", 0.4), (40, 44, "NEGATION_SCOPE", 0.2)),
    ]
    [spans] = ClinormEnsemble.from_members(members, method="average", min_score=0.3).find_spans([""])
    assert spans == [(0, 4, "S", 0.45), (20, 24, "NEGATION_SCOPE", 0.25)]


def test_a_student_learns_from_unlabelled_notes_alone(model, corpus, tmp_path):
    run(
        "train", "student", *CRF, "--teacher", model("ensemble"), "--unlabelled", corpus, "--output-dir", tmp_path / "s"
    )
    assert words(clinorm.load(tmp_path / "s")(NOTE)) == NOTE_WORDS


def test_a_student_learns_each_label_from_its_own_teacher(deaf, corpus, tmp_path):
    student = ["train", "student", *CRF, "--unlabelled", corpus, "--output-dir", tmp_path / "student", "--teacher"]
    assert "2 teachers know SINTOMA" in refusal(*student, deaf, deaf)
    run(*student, deaf, tagger_of(tmp_path, "TOS", lambda code: code == "S2"))
    found = clinorm.load(tmp_path / "student")(NOTE)
    assert [(e["word"], e["entity_group"]) for e in found] == [
        (word, "SINTOMA" if word in HEARD else "TOS") for word in NOTE_WORDS
    ]
