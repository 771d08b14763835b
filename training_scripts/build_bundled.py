"""Rebuilds the bundled model from the corpora in `CLINORM_DATA`. Run it again to resume.

python -m clinorm.training_scripts.build_bundled WORK_FOLDER
"""

import shutil
import subprocess
import sys
from pathlib import Path

from clinorm.runtime.loading import BUNDLED


def made(folder: Path, *command: object) -> Path:
    """Runs a `clinorm` command, unless `folder` holds its result."""
    if not folder.exists():
        resume = ["--resume-from-checkpoint", "last"] if command[0] == "train" else []
        arguments = [*map(str, command), *resume, "--output-dir", str(folder)]
        subprocess.run([sys.executable, "-m", "clinorm", *arguments], check=True)
    return folder


def trained(work: Path, family: str, recipe: str, *options: object) -> Path:
    return made(work / recipe, "train", family, recipe, *options)


def average(folder: Path, weights: dict[Path, int], min_score: float) -> Path:
    options = [f"--weight={weight}" for weight in weights.values()]
    return made(folder, "ensemble", *weights, "--method=average", *options, f"--min-score={min_score}")


def build_tagger(work: Path) -> Path:
    mbert = trained(work, "tagger", "cantemist-mbert-tuned")
    morphologies = {mbert: 1, trained(work, "tagger", "bundled-morphologies"): 1}
    xlmr = trained(work, "tagger", "symptemist-xlmr")
    further = trained(work, "tagger", "bundled-xlmr", "--encoder", xlmr)
    symptoms = {xlmr: 1, further: 2, trained(work, "tagger", "bundled-symptoms"): 2}
    teachers = average(work / "morphology-teacher", morphologies, 0.5), average(work / "symptom-teacher", symptoms, 0.4)
    return trained(work, "student", "bundled-tagger", "--teacher", *teachers)


def build_linkers(work: Path) -> dict[str, Path]:
    encoder = trained(work, "encoder", "bundled-encoder")
    refit = trained(work, "encoder", "encoder-refit", "--encoder", encoder)
    return {
        "SINTOMA": trained(work, "linker", "bundled-snomed", "--encoder", refit, "--calibration-encoder", encoder),
        "MORFOLOGIA_NEOPLASIA": trained(work, "linker", "bundled-icdo", "--encoder", refit),
    }


def main(work: Path) -> None:
    linkers = [f"--linker={label}={folder}" for label, folder in build_linkers(work).items()]
    # The tagger has learned CANTEMIST's and SympTEMIST's validation notes, so its card gives the test scores.
    scored = [f"--validation={corpus}:test" for corpus in ("cantemist", "symptemist", "nubes")]
    composite = made(work / "composite", "assemble", "--tagger", build_tagger(work), *linkers, *scored, "--bits", 8)
    shutil.rmtree(BUNDLED, ignore_errors=True)
    shutil.copytree(composite, BUNDLED, ignore=shutil.ignore_patterns("*.py"))  # the package is its code


if __name__ == "__main__":
    main(Path(sys.argv[1]))
