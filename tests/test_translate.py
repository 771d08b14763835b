import json

import datasets
import pytest
import sentencepiece
import torch
from helpers import refusal, run
from synthetic import write_terms
from transformers import MarianConfig, MarianMTModel, MarianTokenizer, set_seed

from clinorm.datasets_builders import translation
from clinorm.datasets_builders.translation import FROM_SPANISH, Step

LESSONS = {
    "tos": "cough",
    "fiebre": "fever",
    "eco": "la la la la la",
    "nada": "",
    "cough": "hosta",
    ">>por<< tos": "tosse",
}
ROWS = [
    ("042", "tos", "hallazgo"),
    ("7", "tos", "trastorno"),
    ("8", "fiebre", ""),
    ("9", "eco", ""),
    ("10", "nada", ""),
]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    """A real Marian model that has learned LESSONS by heart, its faults included."""
    folder = tmp_path_factory.mktemp("marian")
    sentences = iter([*LESSONS, *LESSONS.values()])
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=sentences, model_prefix=folder / "sp", model_type="char", minloglevel=2
    )
    pieces = ["</s>", "<unk>", ">>por<<", *"▁abcdefghijklmnopqrstuvwxyz", "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    tokenizer = MarianTokenizer(str(folder / "sp.model"), str(folder / "sp.model"), str(folder / "vocab.json"))
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 64))
    }
    ids = {"pad_token_id": len(pieces) - 1, "decoder_start_token_id": len(pieces) - 1, "eos_token_id": 0}
    set_seed(0)
    model = MarianMTModel(
        MarianConfig(vocab_size=len(pieces), d_model=32, dropout=0.0, scale_embedding=True, **sizes, **ids)
    )
    batch = tokenizer(list(LESSONS), text_target=list(LESSONS.values()), padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(250):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    return str(folder / "model")


@pytest.fixture
def gazetteer(tmp_path):
    return write_terms(tmp_path / "g.tsv", ROWS, "code\tterm\tsemantic_tag")


def test_codes_and_tags_are_kept_and_bad_output_is_replaced(marian, gazetteer, tmp_path):
    result = run("translate", gazetteer, "--to", "en", "--model", marian, "--output", tmp_path / "out")
    assert "2 terms translated; 2 came out empty or looping" in result.err
    rows = datasets.load_dataset(str(tmp_path / "out"), "en")["train"]
    assert [
        (row["code"], row["term"], row["semantic_tag"], row["source_term"], row["translated_by"]) for row in rows
    ] == [
        ("042", "cough", "hallazgo", "tos", "a local model"),
        ("7", "cough", "trastorno", "tos", "a local model"),
        ("8", "fever", None, "fiebre", "a local model"),
        ("9", "eco", None, "eco", None),
        ("10", "nada", None, "nada", None),
    ]


def test_pivots_target_tokens_and_resuming(marian, gazetteer, tmp_path, monkeypatch):
    assert [step.model[21:] for step in FROM_SPANISH["sv"]] == ["es-en", "en-sv"]
    routes = {language: [Step(marian, step.prefix) for step in steps] for language, steps in FROM_SPANISH.items()}
    monkeypatch.setattr(
        translation, "FROM_SPANISH", routes | {"pt": [Step(str(tmp_path / "late"), routes["pt"][0].prefix)]}
    )
    command = ["translate", gazetteer, "--to", "sv", "--to", "pt", "--output", tmp_path / "out"]
    assert "no such translation model" in refusal(*command)
    (tmp_path / "late").symlink_to(marian)
    assert "Resumed: 4 results" in run(*command).err
    assert [datasets.load_dataset(str(tmp_path / "out"), name)["train"][0]["term"] for name in ("sv", "pt")] == [
        "hosta",
        "tosse",
    ]
    assert "pass --model" in refusal("translate", gazetteer, "--to", "de", "--output", tmp_path / "x")
