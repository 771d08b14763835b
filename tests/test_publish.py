import os
import shutil
import subprocess
import sys

import pytest
from helpers import MODELS, NO_CLINORM, QUICK, card_snippet, python, refusal, run
from remote_probe import TEXTS, local_results, remote_results
from stand_in_hub import Hub, Repo
from synthetic import write_terms

from clinorm.model_cards.code_repos import METRICS


@pytest.fixture(scope="module")
def hub():
    with Hub() as server:
        yield server
        server.shutdown()


def publish(hub, *args, status=0, **env):
    command = [sys.executable, "-m", "clinorm", "publish", *map(str, args)]
    done = subprocess.run(command, env={**os.environ, **hub.env, **env}, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def suite(hub, model, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    rows = [("1", "tos", "es"), ("1", "cough", "en")]
    run("dataset", write_terms(folder / "t.tsv", rows, "code\tterm\tlanguage"), "--output", folder / "terms")
    run("dataset", corpus, "--output", folder / "notes")
    entries = {name: model(name) for name in MODELS} | {name: f"metric:{name}" for name in METRICS}
    entries |= {"terms": "terms", "notes": "notes", "demo": "space:composite"}
    (folder / "suite.yaml").write_text("".join(f"{name}: {source}\n" for name, source in entries.items()))
    publish(hub, folder / "suite.yaml", "me")
    return folder


def test_a_manifest_sends_private_repos_in_one_commit_each_exactly_as_the_dry_run_shows(hub, suite):
    run("publish", suite / "suite.yaml", "me", "--dry-run", "--output", suite / "dry")
    sent = {name: repo for (_, name), repo in hub.repos.items() if name.startswith("me/")}
    assert len(sent) == len(MODELS) + len(METRICS) + 3
    for name, repo in sent.items():
        assert (repo.private, len(repo.commits)) == (True, 1)
        assert repo.at("main")[1] == contents(suite / "dry" / name)
    assert 'model="me/bert"' in card_snippet(suite / "dry/me/bert")


def test_models_work_by_id_without_clinorm_and_then_offline(hub, suite, model):
    expected = {f"me/{name}": local_results(model(name)) for name in MODELS}
    assert remote_results(expected, env=hub.env) == expected
    assert (
        remote_results(["me/composite"], env={**hub.env, "HF_HUB_OFFLINE": "1"})["me/composite"]
        == expected["me/composite"]
    )


def test_datasets_and_metrics_work_by_id_without_clinorm(hub, suite):
    code = """
import json, sys
sys.modules["clinorm"] = None
import datasets, evaluate
span = {"entity_group": "S", "start": 0, "end": 3}
found = {**span, "score": 1.0}
print(json.dumps([
    datasets.load_dataset("me/notes")["train"].num_rows,
    list(datasets.load_dataset("me/terms", "en")["train"]["term"]),
    evaluate.load("me/span-f1").compute(predictions=[[], [found]], references=[[span], [span]])["recall"],
    evaluate.load("me/coding-map").compute(predictions=[["1", "2"]], references=[["2"]])["map"],
    evaluate.load("me/top-k-accuracy").compute(predictions=[["1", "2"]], references=["2"])["top_5"],
]))"""
    assert python(code, env=hub.env) == [40, ["cough"], 0.5, 0.5, 1]


def test_revisions_and_subfolders(hub, model):
    old, new = contents(model("wnt")), contents(model("crf"))
    nested = {f"part/{path}": data for path, data in contents(model("composite")).items()}
    hub.repos["model", "you/m"] = Repo(True, {"1" * 40: old, "2" * 40: new | nested})
    code = f"""
import json, clinorm
options = [{{"revision": "1" * 40}}, {{}}, {{"subfolder": "part"}}]
print(json.dumps([clinorm.load("you/m", precision="fp32", **option)({TEXTS!r}) for option in options]))"""
    assert python(code, env=hub.env) == [local_results(model(name)) for name in ("wnt", "crf", "composite")]
    code = f"""
import json, transformers
nlp = transformers.pipeline(model="you/m", revision="1" * 40, trust_remote_code=True, precision="fp32")
part = transformers.AutoModel.from_pretrained("you/m", subfolder="part", trust_remote_code=True)
print(json.dumps([nlp({TEXTS!r}), part.annotate({TEXTS!r})]))"""
    assert python(NO_CLINORM + code, env=hub.env) == [local_results(model(name)) for name in ("wnt", "composite")]


def test_failures_are_clear_and_change_nothing(hub, model):
    before, repos = contents(model("crf")), set(hub.repos)
    assert "no Hub token" in publish(hub, model("crf"), "you/x", status=1, HF_TOKEN="")
    assert "refused it (403)" in publish(hub, model("crf"), "you/x", status=1, HF_TOKEN="read-only")
    with Hub() as gone:
        gone.shutdown()
    assert "could not reach the Hub" in publish(gone, model("crf"), "you/x", status=1)
    assert (contents(model("crf")), set(hub.repos)) == (before, repos)
    hub.repos["model", "you/open"] = Repo(private=False)
    assert "exists and is public" in publish(hub, model("crf"), "you/open", status=1)
    assert not hub.repos["model", "you/open"].commits


def test_only_the_models_own_files_are_sent(model, tmp_path):
    folder = shutil.copytree(model("composite"), tmp_path / "m")
    for name in ("training_args.bin", "notes.txt", "mine.py", "checkpoint-5/model.safetensors", "runs/events.out"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    run("publish", folder, "me/m", "--dry-run", "--output", tmp_path / "dry")
    assert contents(tmp_path / "dry/me/m").keys() == contents(model("composite")).keys()
    (folder / "README.md").write_text("Trained on /home/someone/notes")
    assert "local path" in refusal("publish", folder, "me/m", "--dry-run", "--output", tmp_path / "other")


def test_licensed_terms_need_a_flag_to_be_public(model, tmp_path):
    table = write_terms(tmp_path / "t.tsv", [("386661006", "fiebre"), ("49727002", "tos")])
    train = ["train", "linker", "--terminology", table, "--encoder", model("encoder"), *QUICK]
    run(*train, "--output-dir", tmp_path / "named")
    run(*train, "--keep-names", "false", "--output-dir", tmp_path / "nameless")
    run("dataset", table, "--output", tmp_path / "gazetteer")

    def command(name, *flags):
        return ["publish", tmp_path / name, "me/x", *flags, "--dry-run", "--output", tmp_path / f"{name}{len(flags)}"]

    for name in ("named", "gazetteer"):
        assert "licences forbid" in refusal(*command(name, "--public"))
        run(*command(name))
        run(*command(name, "--public", "--allow-licensed-text"))
    run(*command("nameless", "--public"))
