import json

import datasets
import pytest
import torch
from helpers import QUICK, refusal, run, words
from hypothesis import given
from hypothesis import strategies as st
from synthetic import NOTE, NOTE_WORDS, TERMS, documents

import clinorm
from clinorm.formats.brat import write_brat
from clinorm.formats.span_tsv import write_span_tsv

CRF = ["train", "tagger", "--architecture", "crf", "--num-train-epochs", 12, *QUICK]


def facts(folder):
    return json.loads((folder / "config.json").read_text())["card"]


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-roberta", "crf", "bilstm", "ensemble"])
def test_each_architecture_and_tokenizer_learns_exact_spans(model, name):
    nlp = clinorm.load(model(name))
    assert words(nlp(NOTE)) == NOTE_WORDS
    assert facts(model(name))["results"][0]["metrics"]["f1"] > 0.9

    @given(st.text(max_size=30), st.text(max_size=30))
    def offsets_index_any_text(before, after):
        text = f"{before}\n\n{NOTE}\n\n{after}"
        entities = nlp(text)
        assert all(entity["word"] == text[entity["start"] : entity["end"]] for entity in entities)
        assert set(NOTE_WORDS) <= set(words(entities))

    offsets_index_any_text()


def test_a_long_note_with_no_punctuation_loses_nothing(model):
    text = "Refiere tos seca desde ayer " * 700
    found = clinorm.load(model("crf"))(text)
    assert [(entity["start"], entity["word"]) for entity in found] == [(8 + 28 * n, "tos seca") for n in range(700)]


def test_words_of_many_pieces_still_fit_the_encoder(model):
    text = "xzqwk7jxzqwk7jxzqwk " * 300 + ".\n" + NOTE
    assert words(clinorm.load(model("roberta"))(text))[-3:] == NOTE_WORDS


def as_tokens(document):
    tokens, tags, position = [], [], 0
    for entity in [*document["entities"], {"start": len(document["text"]), "end": None, "word": ""}]:
        outside, inside = document["text"][position : entity["start"]].split(), entity["word"].split()
        tokens += outside + inside
        tags += ["O"] * len(outside) + [("I" if index else "B") + "-SINTOMA" for index in range(len(inside))]
        position = entity["end"]
    return {"tokens": tokens, "ner_tags": tags}


@pytest.mark.parametrize("layout", ["span table", "conll", "parquet", "tags in a datasets folder"])
def test_every_corpus_layout_trains(layout, corpus, tmp_path):
    rows = [as_tokens(document) for document in documents(40)]
    source = [tmp_path / "corpus"]
    if layout == "span table":
        write_span_tsv(documents(40), tmp_path / "spans.tsv")
        source = [tmp_path / "spans.tsv"]
        assert "--texts" in refusal(*CRF, "--train", *source, "--output-dir", tmp_path / "model")
        source += ["--texts", corpus]
    elif layout == "conll":
        source[0].write_text("\n\n".join("\n".join(map(" ".join, zip(*row.values(), strict=True))) for row in rows))
    elif layout == "parquet":
        run("dataset", corpus, "--output", source[0])
    else:
        tags = datasets.List(datasets.ClassLabel(names=["O", "B-SINTOMA", "I-SINTOMA"]))
        features = datasets.Features({"tokens": datasets.List(datasets.Value("string")), "ner_tags": tags})
        datasets.Dataset.from_list(rows, features).save_to_disk(source[0])
    run(*CRF, "--train", *source, "--output-dir", tmp_path / "model")
    assert words(clinorm.load(tmp_path / "model")(NOTE)) == NOTE_WORDS


def marked(number, text, **spans):
    entities = [
        {
            "entity_group": label.rstrip("_"),
            "word": word,
            "start": text.index(word),
            "end": text.index(word) + len(word),
        }
        for label, word in spans.items()
    ]
    return {"id": f"{number}-{text[:9]}", "text": f"{text}\nNota {number}", "entities": entities}


def test_bioes_v_gives_nested_mentions_as_overlapping_spans(tmp_path):
    text = "Hay un carcinoma con metástasis óseas en estudio"
    write_brat((marked(n, text, T="carcinoma con metástasis óseas", T_="metástasis") for n in range(9)), tmp_path / "c")
    run(*CRF, "--scheme", "bioes-v", "--train", tmp_path / "c", "--output-dir", tmp_path / "model")
    assert words(clinorm.load(tmp_path / "model")(text)) == ["carcinoma con metástasis óseas", "metástasis"]


def test_assertion_is_learned_from_another_corpus(tmp_path):
    cases = {
        "Sin fiebre hoy": ("fiebre", {"NEGATION_CUE": "Sin", "NEGATION_SCOPE": "fiebre"}, "negated"),
        "Posible fiebre hoy": ("fiebre", {"UNCERTAINTY_CUE": "Posible", "UNCERTAINTY_SCOPE": "fiebre"}, "uncertain"),
        "Con fiebre hoy": ("fiebre", {}, "present"),
        "Hay Murphy negativo": ("Murphy negativo", {"NEGATION_CUE": "negativo", "NEGATION_SCOPE": "Murphy"}, "present"),
    }
    write_brat((marked(n, text, S=case[0]) for text, case in cases.items() for n in range(9)), tmp_path / "a")
    write_brat((marked(n, text, **case[1]) for text, case in cases.items() for n in range(9, 18)), tmp_path / "b")
    options = ["--swap-share", 0, "--num-train-epochs", 40, "--output-dir", tmp_path / "model"]
    run(*CRF, "--train", tmp_path / "a", tmp_path / "b", *options)
    found = clinorm.load(tmp_path / "model")(list(cases))
    assert [[(e["word"], e["assertion"]) for e in note] for note in found] == [[(c[0], c[2])] for c in cases.values()]


def test_part_of_speech_features_carry_over_to_new_words(corpus, tmp_path):
    import spacy

    nlp = spacy.blank("es")
    findings = [word for _, term in TERMS for word in term.split() if word != "de"]
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": {"IN": [*findings, "prurito"]}}]], {"POS": "NOUN"})
    nlp.to_disk(tmp_path / "pos")
    run(*CRF, "--spacy-pipeline", tmp_path / "pos", "--train", corpus, "--output-dir", tmp_path / "model")
    known, unknown = clinorm.load(tmp_path / "model")(["Refiere prurito desde ayer.", "Refiere trabajo desde ayer."])
    assert words(known) == ["prurito"]
    assert known[0]["score"] > max((entity["score"] for entity in unknown), default=0)


def test_copies_of_excluded_notes_are_dropped(corpus, tmp_path):
    (tmp_path / "test.txt").write_text(next(documents(1))["text"].upper().replace(" ", "  "))
    result = run(*CRF, "--train", corpus, "--exclude", tmp_path / "test.txt", "--output-dir", tmp_path / "model")
    assert "Dropped 1 notes" in result.err


def test_a_trimmed_vocabulary_ignores_case_and_knows_every_latin_letter(corpus, checkpoint, tmp_path):
    options = [
        "--encoder",
        checkpoint("xlm-roberta"),
        "--vocabulary-size",
        2000,
        "--layers",
        1,
        "--num-train-epochs",
        10,
    ]
    run("train", "tagger", "--train", corpus, *options, *QUICK, "--output-dir", tmp_path / "model")
    nlp = clinorm.load(tmp_path / "model")
    assert words(nlp(NOTE.upper())) == [word.upper() for word in NOTE_WORDS]
    assert "<unk>" not in nlp.model.words.backbone.tokenizer.encode("Þórr Łukasz straße Đặng ʒ").tokens


@pytest.mark.parametrize("source", ["train", "subwords", "file"])
def test_bilstm_takes_pretrained_vectors(source, corpus, tmp_path):
    if source == "file":
        source = tmp_path / "vectors.txt"
        source.write_text("2 3\nfiebre 1 0 0\nCalentura 1 0 0.01\n")
    options = ["--architecture", "bilstm", "--hidden-size", 32, "--word-vectors", source, "--num-train-epochs", 20]
    run("train", "tagger", "--train", corpus, *options, *QUICK, "--output-dir", tmp_path / "model")
    nlp = clinorm.load(tmp_path / "model")
    assert words(nlp(NOTE)) == NOTE_WORDS
    assert nlp.model.config.encoder["word_size"] == (100 if isinstance(source, str) else 3)


def test_a_deep_bilstm_that_ignores_case_can_be_trained_further(corpus, checkpoint, tmp_path):
    shape = ["--architecture", "bilstm", "--hidden-size", 32, "--layers", 2, "--ignore-case"]
    train = ["train", "tagger", "--train", corpus, *QUICK]
    run(*train, *shape, "--num-train-epochs", 20, "--output-dir", tmp_path / "first")
    further = [*train, "--encoder", tmp_path / "first"]
    run(*further, "--num-train-epochs", 10, "--output-dir", tmp_path / "second")
    first, second = (clinorm.load(tmp_path / name) for name in ("first", "second"))
    assert words(second(NOTE)) == NOTE_WORDS
    assert [e["score"] for e in second(NOTE.upper())] == [e["score"] for e in second(NOTE)]
    assert second.model.config.encoder == first.model.config.encoder
    assert torch.equal(second.model.words.embeddings.weight, first.model.words.embeddings.weight)
    assert "--layers cannot change" in refusal(*further, "--layers", 3, "--output-dir", tmp_path / "x")
    assert "no BiLSTM" in refusal(*train, *shape, "--encoder", checkpoint(), "--output-dir", tmp_path / "x")


@pytest.mark.parametrize("architecture", [None, "transformer"])
def test_with_no_encoder_training_starts_from_the_bundled_model(architecture, corpus, tmp_path):
    options = ["--max-steps", 40, *QUICK, *(["--architecture", architecture, "--layers", 1] if architecture else [])]
    run("train", "tagger", "--train", corpus, *options, "--output-dir", tmp_path / "model")
    nlp = clinorm.load(tmp_path / "model")
    assert nlp.model.config.architecture == (architecture or "bilstm")
    assert words(nlp(NOTE)) == NOTE_WORDS
    assert "cantemist" in (tmp_path / "model/README.md").read_text(encoding="utf-8")


def test_search_and_seeds_with_the_papers_optimiser(corpus, validation, checkpoint, tmp_path):
    data = ["--train", corpus, "--validation", validation, "--encoder", checkpoint(), "--max-steps", 2]
    options = ["--scheme", "iob", "--decoding", "softmax", "--radam", "--search-trials", 2, "--seeds", 1, 2]
    result = run("train", "tagger", *data, *options, *QUICK, "--output-dir", tmp_path / "model")
    assert "Best settings" in result.err
    metrics = facts(tmp_path / "model")["results"][0]["metrics"]
    assert metrics["f1"] >= metrics["f1_mean_over_seeds"]
    assert "f1_std_over_seeds" in metrics


def test_pretraining_lowers_perplexity_and_gives_a_base_for_taggers(corpus, checkpoint, tmp_path):
    options = ["--max-pieces", 16, "--learning-rate", 3e-3, "--num-train-epochs", 8, *QUICK]
    run(
        "train",
        "mlm",
        "--encoder",
        checkpoint("roberta"),
        "--unlabelled",
        corpus,
        *options,
        "--output-dir",
        tmp_path / "lm",
    )
    scores = facts(tmp_path / "lm")["results"][0]["metrics"]
    assert scores["perplexity"] < scores["perplexity_before"] / 2
    options = ["--encoder", tmp_path / "lm", "--num-train-epochs", 10, *QUICK]
    run("train", "tagger", "--train", corpus, *options, "--output-dir", tmp_path / "tagger")
    assert words(clinorm.load(tmp_path / "tagger")(NOTE)) == NOTE_WORDS
    run("publish", tmp_path / "lm", "me/lm", "--dry-run", "--output", tmp_path / "sent")


def test_flags_beat_the_recipe_and_checkpoints_lie_beside_the_model(corpus, tmp_path):
    (tmp_path / "r.yaml").write_text(
        f"architecture: crf\nscheme: iob\nmax_words: 50\ntrain: [{corpus}]\nmax_steps: 2\n"
    )
    run("train", "tagger", tmp_path / "r.yaml", "--max-words", 60, "--output-dir", tmp_path / "model")
    config = clinorm.load(tmp_path / "model").model.config
    assert (config.architecture, config.scheme, config.max_words) == ("crf", "iob", 60)
    assert (tmp_path / "model.checkpoints/checkpoint-2").is_dir()
    assert not list((tmp_path / "model").rglob("*.bin")) + list((tmp_path / "model").rglob("*.pt"))
    assert "already exists" in refusal("train", "tagger", tmp_path / "r.yaml", "--output-dir", tmp_path / "model")
    assert "--shceme" in refusal(
        "train", "tagger", tmp_path / "r.yaml", "--shceme", "iob", "--output-dir", tmp_path / "x"
    )
