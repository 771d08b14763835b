import json
import random

import pytest
import torch
from helpers import QUICK, refusal, run
from synthetic import TERMS, write_terms

import clinorm
from clinorm.formats.sources import one_file
from clinorm.formats.tables import Columns, read_table
from clinorm.modeling import WNTSoftmaxForEntityLinking
from clinorm.modeling.concept_search import top_columns

KINDS = ["wnt", "bi-encoder"]


@pytest.fixture
def train(model, tmp_path):
    def train(terms, *options, header="code\tterm", name="linker"):
        table = write_terms(tmp_path / "terms.tsv", terms, header)
        result = run(
            "train",
            "linker",
            "--terminology",
            table,
            "--encoder",
            model("encoder"),
            *QUICK,
            *options,
            "--output-dir",
            tmp_path / name,
        )
        return clinorm.load(tmp_path / name, precision="fp32"), result.err

    return train


def codes(link):
    return [candidate["code"] for candidate in link["candidates"]]


@pytest.mark.parametrize("kind", KINDS)
def test_terms_and_their_variants_link_and_strangers_do_not(model, kind):
    link = clinorm.load(model(kind))
    assert [found["code"] for found in link([term for _, term in TERMS])] == [code for code, _ in TERMS]
    assert link("  NAUSEAS ")["name"] == "náuseas"
    assert codes(link("cefaleas intensas"))[0] == "S3"
    stranger = link("fractura de húmero")
    assert (stranger["code"], len(stranger["candidates"]), stranger["system"]) == (None, 5, "urn:test")
    assert link("fractura de húmero", threshold=0)["code"] == codes(stranger)[0]
    scores = [candidate["score"] for candidate in stranger["candidates"]]
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) <= 1.001
    assert link("") == {
        "text": "",
        "system": "urn:test",
        "code": None,
        "name": None,
        "code_score": None,
        "candidates": [],
    }


@pytest.mark.parametrize("kind", KINDS)
def test_concepts_come_and_go_without_retraining(model, kind, tmp_path):
    link = clinorm.load(model(kind))
    link.model.add_concepts([{"code": "A0", "term": "fractura de húmero"}, {"code": "S2", "term": "carraspera"}])
    link.model.remove_concepts(["S1"])
    link.save_pretrained(tmp_path)
    for pipeline in (link, clinorm.load(tmp_path)):
        assert [found["code"] for found in pipeline(["fractura de húmero", "carraspera", "cefalea"])] == [
            "A0",
            "S2",
            "S3",
        ]
        assert sorted(codes(pipeline("fiebre", top_k=99))) == ["003.0", "042", "A0", "S2", "S3"]
    with pytest.raises(clinorm.InputError, match="S1"):
        link.model.remove_concepts(["S1"])


@pytest.mark.parametrize("kind", KINDS)
def test_four_terms_are_enough_and_a_shared_term_gives_both_codes(train, kind):
    link, _ = train([("B", "frío"), ("A", "frío"), ("C", "tos"), ("D", "mareo")], "--kind", kind)
    assert codes(link("frío"))[:2] == ["A", "B"]
    assert link("frío")["code"] is None
    assert link("tos")["code"] == "C"


@pytest.mark.parametrize("kind", KINDS)
def test_a_wording_with_two_codes_gets_the_one_that_coders_gave_it_most(train, kind, tmp_path):
    mentions = write_terms(tmp_path / "mentions.tsv", [("mal cuerpo", "S1")] + [("mal cuerpo", "S3")] * 9, "text\tcode")
    link, _ = train(TERMS, "--kind", kind, "--train", mentions)
    assert codes(link("mal cuerpo"))[:2] == ["S3", "S1"]


def test_a_code_that_coders_use_is_trusted_more_than_one_that_they_never_do(train, tmp_path):
    """Every mention is one of the terms, and coders gave a code only to the even ones."""
    chance = random.Random(0)
    terms = [(str(code), "".join(chance.choices("abcdeilmnoprstu", k=9))) for code in range(80)]
    rows = [(term, "NO_CODE" if int(code) % 2 else code) for code, term in terms] * 14
    link, _ = train(terms, "--train", write_terms(tmp_path / "mentions.tsv", rows, "text\tcode"))
    assert [found["code"] for found in link([term for _, term in terms[:4]])] == ["0", None, "2", None]
    link.model.remove_concepts(["0"])
    assert link.model.head.popularity == {code: 4 for code, _ in terms[2::2]}


def test_a_twin_encoder_sets_the_probabilities_and_is_not_kept(train, model, tmp_path):
    run("train", "encoder", "--terminology", write_terms(tmp_path / "all.tsv"), "--encoder", model("encoder"),
        "--hold-out", "false", "--num-train-epochs", 5, *QUICK, "--output-dir", tmp_path / "refit")  # fmt: skip
    twin, _ = train(TERMS, name="twin")
    alone, _ = train(TERMS, "--encoder", tmp_path / "refit", name="alone")
    both, _ = train(TERMS, "--encoder", tmp_path / "refit", "--calibration-encoder", model("encoder"), name="both")
    twin, alone, both = twin.model, alone.model, both.model
    assert both.head.settings.calibration == twin.head.settings.calibration != alone.head.settings.calibration
    assert torch.equal(both.encoder.encode(["tos"]), alone.encoder.encode(["tos"]))
    assert torch.equal(both.head.space.center, alone.head.space.center)


def test_validation_mentions_are_learned_only_when_asked_and_after_calibration(train, tmp_path):
    held_out = ["--validation", write_terms(tmp_path / "held.tsv", [("zumbido raro", "S9")], "text\tcode")]
    unseen, _ = train(TERMS, *held_out, name="unseen")
    learned, _ = train(TERMS, *held_out, "--learn-validation", name="learned")
    assert "S9" not in codes(unseen("zumbido raro"))
    assert codes(learned("zumbido raro"))[0] == "S9"
    assert learned.model.config.card["results"] == unseen.model.config.card["results"]


def test_odd_rows_are_counted_and_no_mention_is_kept(train, tmp_path):
    rows = [
        ("calentura secreta", "S1"),
        ("nada", "NO_CODE"),
        ("otra", "NOMAP"),
        ("tos y fiebre", "S1+S2"),
        ("picor", "S9"),
    ]
    link, log = train(TERMS, "--train", write_terms(tmp_path / "mentions.tsv", rows, "text\tcode"))
    assert "without a code, used only to learn when to abstain: 2" in log
    assert "composite code, used only to learn when to abstain: 1" in log
    assert "added as concepts: 1" in log
    assert [(found["code"], found["name"]) for found in link(["calentura secreta", "picor"])] == [
        ("S1", "fiebre"),
        ("S9", None),
    ]
    saved = b"".join(path.read_bytes() for path in (tmp_path / "linker").rglob("*") if path.is_file())
    assert b"secreta" not in saved
    assert str(tmp_path).encode() not in saved


def test_vectors_start_as_means_and_logits_are_cosine_over_temperature(train, tmp_path):
    train(TERMS, "--kind", "wnt", "--learning-rate", 0, "--temperature", 0.5)
    linker = WNTSoftmaxForEntityLinking.from_pretrained(tmp_path / "linker")
    vectors = linker.head.space.embed(linker.encoder, ["tos seca", "tos irritativa", "mareo"])
    expected = torch.cosine_similarity(vectors[:2].mean(0), vectors[2], dim=0) / 0.5
    output = linker.train()(["mareo"], labels=torch.tensor([0]))
    assert output.logits[0, linker.head.codes.index("S2")].item() == pytest.approx(expected.item(), abs=0.02)
    output.loss.backward()
    assert not linker.encoder.training
    assert [name for name, weight in linker.named_parameters() if weight.grad is not None] == ["head.vectors"]


def made_up_terms(concepts):
    chance = random.Random(0)
    stems = ["".join(chance.choices("abcdefghilmnoprstu", k=5)) for _ in range(60)]
    return [(f"C{n // 3}", " ".join(chance.sample(stems, 3))) for n in range(3 * concepts)]


def test_mined_negatives_learn_what_the_full_softmax_does(train):
    terms = made_up_terms(300)

    def accuracy(name, *options):
        link, _ = train(terms, "--kind", "wnt", "--exact-terms-first", "false", *options, name=name)
        return (
            sum(codes(found)[0] == code for found, (code, _) in zip(link([t for _, t in terms]), terms, strict=True))
            / 900
        )

    mined = accuracy("mined")
    assert mined >= accuracy("full", "--negatives", 0) - 0.005
    assert mined > accuracy("untrained", "--learning-rate", 0)


def test_the_default_is_the_better_kind_on_held_out_queries(train, tmp_path):
    link, log = train(made_up_terms(100))
    scores = [float(line.split()[2]) for line in log.splitlines() if "held-out queries" in line]
    assert len(scores) == 2
    assert link.model.config.card["results"][0]["metrics"]["accuracy"] == pytest.approx(max(scores), abs=1e-3)


@pytest.mark.parametrize("start", ["mean", "random"])
def test_the_papers_recipe_with_semantic_tags(model, start, tmp_path):
    table = write_terms(tmp_path / "t.tsv", [(*row, "finding") for row in TERMS], "code\tterm\tsemantic_tag")
    mentions = write_terms(tmp_path / "m.tsv", [(term, code) for code, term in TERMS * 4], "text\tcode")
    data = ["--terminology", table, "--train", mentions, "--encoder", model("encoder"), "--pooling", "mean"]
    options = ["--initialization", start, "--learning-rate", 0.1, "--num-train-epochs", 30, *QUICK]
    run("train", "linker", "wnt-paper", *data, *options, "--output-dir", tmp_path / "linker")
    config = json.loads((tmp_path / "linker/config.json").read_text())
    assert (config["head"]["temperature"], config["head"]["character_size"]) == (1, 0)
    assert config["card"]["results"][0]["metrics"]["accuracy"] > 0.5


def test_grouped_search_is_exact():
    scores = torch.randn(7, 5003, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = 9
    assert torch.equal(top_columns(scores, 5).sort().values, scores.topk(5).indices.sort().values)


def test_faiss_and_torch_find_the_same_concepts(model):
    with_faiss = clinorm.load(model("bi-encoder"), precision="fp32")
    texts = ["tos", "dolor intenso", "fiebres"]
    found = with_faiss(texts)
    with_faiss.model.head.shortlist = None
    assert with_faiss(texts) == found


@pytest.mark.parametrize("suffix", ["tsv", "csv", "xlsx", "parquet", "jsonl"])
def test_link_writes_one_row_for_each_input_in_order(model, suffix, tmp_path):
    (tmp_path / "in.csv").write_text("id;Text\n1;náuseas\n2;\n3;mareo\n4;náuseas\n")
    run("link", tmp_path / "in.csv", "--model", model("composite"), "--output", tmp_path / f"out.{suffix}")
    rows = [row for _, row in read_table(one_file(tmp_path / f"out.{suffix}"), Columns({"code": ["code"]}))]
    assert [row["code"].replace("NO_CODE", "") for row in rows] == ["042", "", "003.0", "042"]


def test_link_names_what_is_wrong(model, tmp_path):
    (tmp_path / "in.txt").write_text("tos\n")
    assert "choose one of SINTOMA" in refusal(
        "link", tmp_path / "in.txt", "--model", model("composite"), "--label", "X"
    )
    assert "has no linker" in refusal("link", tmp_path / "in.txt", "--model", model("crf"))
