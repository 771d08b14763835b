import json
import shutil

import pytest
import torch
from helpers import QUICK, refusal, run
from synthetic import TERMS, write_terms

import clinorm
from clinorm.datasets_builders.mention_splits import split_mentions
from clinorm.modeling import SapXLMRModel

TEXTS = [term for _, term in TERMS]
ONE_REAL_STEP = ["--learning-rate", 1e-3, "--warmup-steps", 0]


def synonym_margin(folder):
    vectors = SapXLMRModel.from_pretrained(folder).encode(TEXTS)
    same = torch.tensor([[a == b for a, _ in TERMS] for b, _ in TERMS])
    similarities = vectors @ vectors.T
    return (similarities[same & ~torch.eye(len(TERMS), dtype=bool)].mean() - similarities[~same].mean()).item()


def untrained(checkpoint, terms, folder, *options):
    run(
        "train",
        "encoder",
        "--terminology",
        terms,
        "--encoder",
        checkpoint,
        "--max-steps",
        1,
        "--learning-rate",
        0,
        *options,
        *QUICK,
        "--output-dir",
        folder,
    )
    return folder


def test_self_alignment_pulls_synonyms_together(model, checkpoint, terms, tmp_path):
    before = untrained(checkpoint("xlm-roberta"), terms, tmp_path / "e", "--pooling", "mean")
    assert synonym_margin(model("encoder")) > synonym_margin(before) + 0.2


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_a_vector_does_not_depend_on_its_batch(model, precision):
    encode = clinorm.load(model("encoder"), precision=precision)
    assert encode(["tos", "dolor de cabeza " * 9])[0] == pytest.approx(encode("tos"), abs=1e-5)


def test_int8_copes_with_one_huge_unit(model, tmp_path):
    """XLM-R has such units. This one is added before the last feed-forward block and taken away after it."""
    encoder = SapXLMRModel.from_pretrained(model("encoder")).requires_grad_(False)
    layer = encoder.backbone.model.encoder.layer[-1]
    layer.intermediate.dense.weight *= 15
    layer.output.dense.weight *= 15
    layer.intermediate.dense.weight[:, 0] = 0
    layer.attention.output.LayerNorm.bias[0] += 200
    layer.output.dense.bias[0] -= 200
    encoder.save_pretrained(tmp_path)
    vectors = torch.tensor(clinorm.load(tmp_path, precision="int8")(TEXTS))
    assert (vectors * encoder.encode(TEXTS)).sum(1).min() > 0.99


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_sentence_transformers_gives_the_same_vectors(pooling, checkpoint, terms, tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = untrained(checkpoint(), terms, tmp_path / "e", "--pooling", pooling)
    theirs = SentenceTransformer(str(folder), trust_remote_code=True).encode(TEXTS)
    assert theirs == pytest.approx(SapXLMRModel.from_pretrained(folder).encode(TEXTS).numpy(), abs=1e-5)


def test_pooling_is_read_from_the_checkpoint_and_never_guessed(model, checkpoint, terms, tmp_path):
    assert "--pooling" in refusal(
        "train", "encoder", "--terminology", terms, "--encoder", checkpoint(), "--output-dir", tmp_path / "x"
    )
    shutil.copytree(checkpoint(), tmp_path / "st")
    shutil.copy(model("encoder") / "modules.json", tmp_path / "st")
    shutil.copytree(model("encoder") / "1_Pooling", tmp_path / "st/1_Pooling")
    shutil.copytree(checkpoint(), tmp_path / "SapBERT-small")
    for name, pooling in {"st": "mean", "SapBERT-small": "cls"}.items():
        folder = untrained(tmp_path / name, terms, tmp_path / f"from-{name}")
        assert json.loads((folder / "config.json").read_text())["pooling"] == pooling


def test_what_a_linker_calibrates_with_is_not_learned_unless_asked(checkpoint, terms, tmp_path):
    """A mention held out changes nothing, whichever code it has."""
    mentions = [{"text": f"mareo {number}", "code": "003.0"} for number in range(20)]
    held_out = split_mentions(mentions, None)[1][0]

    def vectors(code, hold_out):
        rows = [(row["text"], code if row is held_out else row["code"]) for row in mentions]
        table, folder = write_terms(tmp_path / "m.tsv", rows, "text\tcode"), tmp_path / f"{code}-{len(hold_out)}"
        untrained(checkpoint(), terms, folder, "--pooling", "mean", "--train", table, *hold_out, *ONE_REAL_STEP)
        return SapXLMRModel.from_pretrained(folder).encode(TEXTS)

    assert torch.equal(vectors("003.0", []), vectors("S2", []))
    assert not torch.equal(vectors("003.0", ["--hold-out", "false"]), vectors("S2", ["--hold-out", "false"]))


def test_the_language_filter(checkpoint, tmp_path):
    rows = [(*row, "es") for row in TERMS] + [("S1", "fever", "en"), ("S1", "Fieber", "de")]
    table = write_terms(tmp_path / "t.tsv", rows, "code\tterm\tlanguage")
    folder = untrained(checkpoint(), table, tmp_path / "e", "--pooling", "cls", "--languages", "es", "en")
    assert json.loads((folder / "config.json").read_text())["card"]["languages"] == ["en", "es"]
