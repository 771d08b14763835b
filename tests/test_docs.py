"""Runs the manual's `console` and `python` blocks, page by page. `sh` blocks need data or a service, and are parsed."""

import re
import shlex
import shutil

import pytest
import typer
from helpers import ROOT, run

from clinorm.cli.main import app
from clinorm.training_scripts import options, train_encoder, train_linker, train_mlm, train_student, train_tagger

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FAMILIES = {
    "tagger": train_tagger.TaggerOptions,
    "student": train_student.StudentOptions,
    "linker": train_linker.LinkerOptions,
    "encoder": train_encoder.EncoderOptions,
    "mlm": train_mlm.MlmOptions,
}


def without_scores(text):
    """Scores can differ in their last digit from one CPU to another."""
    return re.sub(r"\b[01]\.\d+", "score", text).split()


def check_arguments(arguments):
    if arguments[0] == "train":
        options.parse_run(FAMILIES[arguments[1]], arguments[1], arguments[2:])
    else:
        typer.main.get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    for folder in ("examples", "docs/samples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        block = block.replace("\\\n", "")
        if language == "python":
            exec(block, names)
        elif language == "console":
            for command, shown in re.findall(r"^\$ clinorm (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                printed = run(*shlex.split(command)).out
                assert not shown.strip() or without_scores(printed) == without_scores(shown)
        elif language == "sh":
            for command in re.findall(r"^clinorm (.*)", block, re.MULTILINE):
                check_arguments(shlex.split(command, comments=True))
    links = [link for link in re.findall(r"\]\(([^)#]+)", text) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("recipe", sorted(options.RECIPES.glob("*.yaml")), ids=lambda recipe: recipe.stem)
def test_every_recipe_gives_valid_settings(recipe, tmp_path):
    family = re.match(r"# clinorm train (\w+)", recipe.read_text())[1]
    parsed = options.parse_run(FAMILIES[family], family, [recipe.stem, "--output-dir", str(tmp_path / "model")])
    assert parsed.arguments().learning_rate > 0
    assert parsed.options != FAMILIES[family]()
