"""The builders and the bundled model on the real corpora, wherever CLINORM_DATA is set."""

import json
import os

import pytest
from helpers import run

from clinorm.datasets_builders.builder import content_key
from clinorm.datasets_builders.loading import BUILDERS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("CLINORM_DATA"), reason="CLINORM_DATA is not set"),
]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("cantemist", {"train": 751, "validation": 247, "test": 300}),
        ("symptemist", {"train": 600, "validation": 150, "test": 250}),
        ("distemist", {"train": 600, "validation": 150}),
    ],
)
def test_splits_have_their_sizes_and_share_no_note(name, sizes):
    splits = {split: list(BUILDERS[name]().rows(split)) for split in sizes}
    assert {split: len(notes) for split, notes in splits.items()} == sizes
    train, *held_out = ({content_key(note["text"]) for note in notes} for notes in splits.values())
    assert all(map(train.isdisjoint, held_out))


def test_the_open_concept_set_holds_two_thirds_of_the_test_codes():
    codes = {concept["code"] for concept in BUILDERS["open-concepts"]().rows("train")}
    mentions = list(BUILDERS["symptemist-linking"]().rows("test"))
    assert sum(mention["code"] in codes for mention in mentions) / len(mentions) == pytest.approx(0.66, abs=0.01)


@pytest.mark.parametrize(("name", "floor"), [("cantemist", 0.85), ("symptemist", 0.71)])
def test_bundled_tagging_on_test_notes(name, floor, tmp_path):
    run("dataset", name, "--output", tmp_path / "data")
    run("annotate", tmp_path / "data/test.parquet", "--output", tmp_path / "out.jsonl")
    assert json.loads(run("evaluate", f"{name}:test", tmp_path / "out.jsonl", "--json").out)["spans"]["f1"] >= floor


def test_bundled_linking_of_gold_spans(tmp_path):
    run("dataset", "cantemist-linking", "--output", tmp_path / "data")
    run(
        "link",
        tmp_path / "data/es/test.parquet",
        "--label",
        "MORFOLOGIA_NEOPLASIA",
        "--output",
        tmp_path / "out.jsonl",
    )
    assert (
        json.loads(run("evaluate", "cantemist-linking:test", tmp_path / "out.jsonl", "--json").out)["all"]["top_1"]
        >= 0.91
    )
