import json
import shutil

import datasets
import pytest
import torch
from helpers import MODELS, NO_CLINORM, card_snippet, python, refusal, run, words
from huggingface_hub import ModelCard
from remote_probe import TEXTS, local_results, remote_results
from safetensors.torch import load_file, save_file
from synthetic import NOTE, NOTE_WORDS
from transformers import AutoModel

import clinorm
from clinorm.modeling import ClinormModel


@pytest.mark.parametrize("name", MODELS)
def test_save_load_and_compare(model, name, tmp_path):
    nlp = clinorm.load(model(name), precision="fp32")
    nlp.save_pretrained(tmp_path)
    again = AutoModel.from_pretrained(tmp_path)
    assert type(again) is type(nlp.model)
    torch.testing.assert_close(again.state_dict(), nlp.model.state_dict(), rtol=0, atol=0)
    assert local_results(tmp_path) == nlp(TEXTS)


def test_every_model_gives_the_same_results_without_clinorm(model, tmp_path):
    clinorm.load().save_pretrained(tmp_path / "bundled")
    folders = [*map(model, MODELS), tmp_path / "bundled"]
    assert remote_results(folders) == {str(folder): local_results(folder) for folder in folders}


def test_cards_have_metadata_and_a_snippet_that_runs(model):
    snippets = [card_snippet(model(name)).replace("path/to/this/folder", str(model(name))) for name in MODELS]
    assert python(NO_CLINORM + "\n".join(snippets) + "print(1)") == 1
    card = ModelCard.load(model("composite") / "README.md")
    measured = json.loads((model("bert") / "config.json").read_text())["card"]["results"][0]["metrics"]
    assert {result.metric_type: result.metric_value for result in card.data.eval_results}["f1"] == measured["f1"]
    assert (card.data.pipeline_tag, card.data.license) == ("token-classification", "other")
    assert "not a medical device" in card.text


def test_a_transformer_tagger_works_in_the_stock_pipeline(model):
    code = f"""
import json, transformers
folder = {str(model("bert"))!r}
nlp = transformers.pipeline("token-classification", folder, trust_remote_code=True, aggregation_strategy="average")
print(json.dumps([{NOTE!r}[entity["start"] : entity["end"]] for entity in nlp("Acude por fiebre y tos seca.")]))"""
    assert python(NO_CLINORM + code) == NOTE_WORDS[:2]


@pytest.mark.parametrize("name", MODELS)
def test_no_saved_model_holds_a_local_path(model, shared, name):
    assert not any(str(shared).encode() in path.read_bytes() for path in model(name).rglob("*") if path.is_file())


@pytest.mark.parametrize("name", ["crf", "bilstm"])
def test_features_and_word_vocabularies_are_hashed(model, name):
    assert not any(b"familia" in path.read_bytes() for path in model(name).rglob("*") if path.is_file())


def test_eight_bit_weights_survive_a_second_save(tmp_path):
    first = clinorm.load().model
    first.save_pretrained(tmp_path)
    assert (tmp_path / "model.safetensors").stat().st_size < 45e6
    torch.testing.assert_close(ClinormModel.from_pretrained(tmp_path).state_dict(), first.state_dict(), rtol=0, atol=0)


def test_linkers_with_one_encoder_share_it(model, tmp_path):
    linkers = [f"--linker=SINTOMA={model('wnt')}", f"--linker=MORFOLOGIA_NEOPLASIA={model('bi-encoder')}"]
    run("assemble", *linkers, "--output-dir", tmp_path / "both")
    nlp = clinorm.load(tmp_path / "both")
    assert len(nlp.model.encoders) == 1
    assert nlp("Refiere fiebre.")[0]["code"] == "S1"
    assert "no label 'X'" in refusal("assemble", "--linker", f"X={model('wnt')}", "--output-dir", tmp_path / "x")


def test_broken_models_are_refused_and_nothing_is_unpickled(model, tmp_path):
    folder = shutil.copytree(model("crf"), tmp_path / "m")
    (tmp_path / "note.txt").write_text(NOTE)
    command = ["annotate", tmp_path / "note.txt", "--model", folder]
    state = load_file(folder / "model.safetensors")
    save_file({name: value for name, value in state.items() if "decoders" not in name}, folder / "cut")
    (folder / "cut").replace(folder / "model.safetensors")
    assert "no weights for decoders" in refusal(*command)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").write_bytes(b"half a download")
    assert "damaged" in refusal(*command)
    (folder / "model.safetensors").unlink()
    torch.save(state, folder / "pytorch_model.bin")
    assert "model.safetensors" in refusal(*command)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "format_version": 2}))
    assert "upgrade clinorm" in refusal(*command)
    for unknown in ("nobody/nothing", tmp_path / "absent"):
        assert f"{unknown}: no such model" in refusal(*command[:3], unknown)


def test_the_pipeline_takes_a_text_a_list_a_generator_and_a_column(model):
    nlp = clinorm.load(model("composite"), top_k=2)
    one = nlp(NOTE)
    assert words(one) == NOTE_WORDS
    assert [len(entity["candidates"]) for entity in one] == [2, 2, 2]
    assert json.loads(json.dumps(one)) == one
    table = datasets.Dataset.from_dict({"text": [NOTE, None, ""]})
    assert nlp(table["text"]) == nlp([NOTE, "", " "]) == [one, [], []]
    assert next(nlp(NOTE for _ in iter(int, 1))) == one  # endless, so it must be lazy
    for wrong in (table, [b"bytes"]):
        with pytest.raises(clinorm.InputError):
            nlp(wrong)
