import site
import subprocess
import sys
import venv

import pytest
from helpers import MODELS, ROOT, run
from remote_probe import local_results, remote_results

pytestmark = pytest.mark.slow


def environment(folder, *requirements):
    """A new environment with `requirements`, which borrows this one's other packages but not its clinorm."""
    venv.create(folder)
    python = folder / "bin/python"
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *requirements], check=True)
    return python


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True, capture_output=True)
        [requirement] = tmp_path.glob("*.whl")
    python = environment(tmp_path / "env", "--no-deps", "--ignore-installed", requirement)

    def clinorm(*args):
        return subprocess.run(
            [python.with_name("clinorm"), *args], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    assert clinorm("annotate", ROOT / "examples") == run("annotate", ROOT / "examples").out
    assert "<mark" in clinorm("annotate", ROOT / "examples", "--format", "html")
    clinorm("train", "linker", "--terminology", ROOT / "docs/samples/terminology.tsv", "--output-dir", "linker")
    assert (tmp_path / "linker/README.md").exists()
    [package] = tmp_path.glob("env/lib/*/site-packages/clinorm")
    assert (package / "training_scripts/recipes/bundled-tagger.yaml").exists()
    assert not (package.parent / "modeling").exists()


def test_remote_code_on_the_oldest_transformers(model, tmp_path):
    python = environment(tmp_path / "env", "transformers==5.0.0")
    # The borrowed `kernels` is a dependency of newer releases, and too new for this one.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "no_kernels.pth").write_text("import sys; sys.modules['kernels'] = None")
    run("publish", "bundled", "me/bundled", "--dry-run", "--output", tmp_path / "dry")
    folders = [*map(model, MODELS), tmp_path / "dry/me/bundled"]
    assert remote_results(folders, executable=python, cwd=tmp_path) == {
        str(folder): local_results(folder) for folder in folders
    }
