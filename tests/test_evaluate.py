import json

import pytest
from helpers import refusal, run
from synthetic import write_terms

HEADER = "filename\tlabel\tstart_span\tend_span\ttext\tcode"


def evaluate(*args):
    return json.loads(run("evaluate", *args, "--json").out)


def spans(path, *rows):
    return write_terms(path, [row.split() for row in rows], HEADER)


def test_the_official_rules_for_spans_codes_and_map(tmp_path):
    gold = spans(tmp_path / "gold.tsv", "a T 0 1 x 1", "a T 0 1 x 2", "a T 2 3 x 3", "b T 0 1 x 4", "c T 0 1 x 5")
    guess = spans(
        tmp_path / "guess.tsv",
        "a T 0 1 x 2",
        "a T 0 1 x 2",
        "a T 2 3 x 9",
        "a T 4 5 x 3",
        "b T 0 2 x 4",
        "z T 0 1 x 1",
        "a U 0 1 x 7",
    )
    report = evaluate(gold, guess)
    assert report["notes"] == {"gold": 3, "without_predictions": 1, "predicted_but_not_gold": 1}
    assert [report["spans"][key] for key in ("precision", "recall", "f1")] == [0.5, 0.5, 0.5]
    assert report["spans"]["f1_low"] < 0.5 < report["spans"]["f1_high"]
    assert report["spans and codes"]["f1"] == 0.25
    assert report["coding"]["map"] == pytest.approx(((1 + 2 / 3) / 3 + 1 + 0) / 3)
    assert "f1 0.500" in run("evaluate", gold, guess).out


def test_the_coding_layout(tmp_path):
    gold = write_terms(tmp_path / "gold.tsv", [("a", "1"), ("a", "2")], "file\tcode")
    guess = write_terms(tmp_path / "guess.tsv", [("a", "9"), ("a", "2")], "file\tcode")
    assert evaluate(gold, guess)["coding"]["map"] == 0.25
    assert "has no code" in refusal("evaluate", write_terms(tmp_path / "none.tsv", [], "file\tcode"), guess)


def test_scores_over_tags_and_words(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("x-x y")
    gold, guess = spans(tmp_path / "gold.tsv", "a T 0 3 x-x"), spans(tmp_path / "guess.tsv", "a T 0 2 x-")
    report = evaluate(gold, guess, "--texts", tmp_path / "notes", "--scheme", "bioes")
    assert (report["tags"]["f1"], report["tag B-T"]["f1"], report["words of T"]["f1"]) == (0.4, 1, 0.8)


def test_linking_by_k_language_tag_and_novelty(tmp_path):
    rows = [("tos", "1", "es"), ("cough", "1", "en"), ("picor", "2", "es"), ("raro", "NO_CODE", "es")]
    gold = write_terms(tmp_path / "gold.tsv", rows, "text\tcode\tlanguage")
    links = [("tos", "1", "1 2"), ("cough", "2", "2 1"), ("picor", "NO_CODE", "2 1"), ("raro", "NO_CODE", "1 2")]
    guess = write_terms(tmp_path / "guess.tsv", links, "text\tcode\tcandidates")
    train = write_terms(tmp_path / "train.tsv", [("TOS", "1")], "text\tcode")
    terms = write_terms(tmp_path / "terms.tsv", [("2", "prurito", "finding")], "code\tterm\tsemantic_tag")
    report = evaluate(gold, guess, "--train", train, "--terminology", terms)
    assert [report["all"][key] for key in ("top_1", "top_5", "top_200", "precision", "coverage")] == [
        0.5,
        0.75,
        0.75,
        0.5,
        0.5,
    ]
    expected = {"language en": 0, "mention seen": 1, "code seen": 0.5, "tag finding": 1, "code not in the linker": 0}
    assert {name: report[name]["top_1"] for name in expected} == expected
    assert "4 mentions and the predictions 1" in refusal("evaluate", gold, train)


def test_what_annotate_and_link_write_can_be_scored(annotate, model, validation, terms, tmp_path):
    annotate(validation, "--output", tmp_path / "notes.jsonl")
    assert evaluate(validation, tmp_path / "notes.jsonl")["spans and codes"]["f1"] > 0.9
    gold = write_terms(tmp_path / "gold.tsv", [("cefalea", "S3"), ("mareo", "S1")], "text\tcode")
    run("link", gold, "--model", model("wnt"), "--output", tmp_path / "links.jsonl")
    assert evaluate(gold, tmp_path / "links.jsonl")["all"]["top_1"] == 0.5
    assert "no note id is in both" in refusal(
        "evaluate", spans(tmp_path / "s.tsv", "q T 0 1 x 1"), tmp_path / "notes.jsonl"
    )
