import json
import resource
import subprocess
import sys
import time

import pytest
import torch
from helpers import refusal, run, words
from safetensors.torch import load_file
from synthetic import NOTE, NOTE_WORDS, documents

import clinorm

CLINORM = [sys.executable, "-m", "clinorm"]


def write_notes(path, count):
    path.write_text("".join(json.dumps({"id": d["id"], "text": d["text"]}) + "\n" for d in documents(count)))
    return path


def kill_when(condition, *args, meanwhile=lambda: None):
    with subprocess.Popen([*CLINORM, *map(str, args)], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 300
            while not condition():
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.005)
            meanwhile()
        finally:
            process.kill()


@pytest.mark.parametrize("count", [10_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_killed_run_resumes_with_no_note_lost_or_repeated(model, count, tmp_path):
    output, journal = tmp_path / "out.jsonl", tmp_path / "out.jsonl.journal"
    command = ["annotate", write_notes(tmp_path / "notes.jsonl", count), "--model", model("crf"), "--output", output]
    kill_when(lambda: journal.exists() and journal.stat().st_size > 100 * count, *command)
    assert not output.exists()
    with journal.open("r+b") as stream:
        stream.truncate(journal.stat().st_size - 7)  # as if killed within a line
    assert "Resumed" in run(*command).err
    lines = [json.loads(line) for line in output.read_text().splitlines()]
    assert [(line["id"], words(line["entities"])) for line in lines] == [
        (d["id"], words(d["entities"])) for d in documents(count)
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.jsonl", "out.jsonl"]


def test_a_run_that_fills_the_disk_resumes_and_reuses_only_what_is_still_right(model, tmp_path):
    notes, output = write_notes(tmp_path / "notes.jsonl", 300), tmp_path / "out.jsonl"
    command = ["annotate", notes, "--model", model("composite"), "--output", output]

    def fill_the_disk():
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
        try:
            assert "error:" in refusal(*command)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.jsonl.journal"]

    fill_the_disk()
    assert "Resumed" not in run(*command, "--top-k", 1).err
    output.unlink()
    fill_the_disk()
    lines = notes.read_text().splitlines()
    notes.write_text("\n".join([*lines[:5], json.dumps({"id": "edited", "text": NOTE}), *lines[6:]]))
    assert "Resumed: 5 results" in run(*command).err
    results = [json.loads(line) for line in output.read_text().splitlines()]
    assert (len(results), words(results[5]["entities"])) == (300, NOTE_WORDS)


@pytest.mark.slow
def test_killed_training_resumes_to_the_same_weights(corpus, checkpoint, tmp_path):
    command = [
        "train",
        "tagger",
        "--train",
        corpus,
        "--encoder",
        checkpoint(),
        "--num-train-epochs",
        20,
        "--save-steps",
        25,
    ]
    run(*command, "--output-dir", tmp_path / "whole")
    command += ["--output-dir", tmp_path / "resumed"]
    kill_when((tmp_path / "resumed.checkpoints/checkpoint-50").exists, *command)
    assert "--resume-from-checkpoint last" in refusal(*command)
    run(*command, "--resume-from-checkpoint", "last")
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "resumed")))


@pytest.mark.slow
def test_training_on_two_processes(corpus, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", "0", "-m", "clinorm"]
    options = ["--train", corpus, "--encoder", checkpoint(), "--num-train-epochs", "20", "--output-dir", tmp_path / "m"]
    subprocess.run([*launch, "train", "tagger", *options], check=True, timeout=300)
    assert list(tmp_path.glob("m.checkpoints/*/rng_state_1.pth"))
    assert words(clinorm.load(tmp_path / "m")(NOTE)) == NOTE_WORDS
