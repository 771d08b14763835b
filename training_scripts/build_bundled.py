"""Rebuilds the bundled model from the corpora in `CLINORM_DATA`. Run it again to resume.

python -m clinorm.training_scripts.build_bundled WORK_FOLDER
"""

import shutil
import subprocess
import sys
from pathlib import Path

from clinorm.runtime.loading import BUNDLED


def main(work: Path) -> None:
    def step(name: str, *command: object) -> Path:
        if not (work / name).exists():
            resume = ["--resume-from-checkpoint", "last"] if command[0] == "train" else []
            arguments = [*map(str, command), *resume, "--output-dir", str(work / name)]
            subprocess.run([sys.executable, "-m", "clinorm", *arguments], check=True)
        return work / name

    teacher = step("teacher", "train", "tagger", "bundled-teacher")
    encoder = step("encoder", "train", "encoder", "bundled-encoder")
    snomed = step("snomed", "train", "linker", "bundled-snomed", "--encoder", encoder)
    icdo = step("icdo", "train", "linker", "bundled-icdo", "--encoder", encoder)
    tagger = step("tagger", "train", "student", "bundled-tagger", "--teacher", teacher, "--encoder", teacher)
    linkers = [f"--linker=SINTOMA={snomed}", f"--linker=MORFOLOGIA_NEOPLASIA={icdo}"]
    validation = [f"--validation={corpus}:validation" for corpus in ("cantemist", "symptemist", "nubes")]
    composite = step("composite", "assemble", "--tagger", tagger, *linkers, *validation, "--bits", 8)
    shutil.rmtree(BUNDLED, ignore_errors=True)
    shutil.copytree(composite, BUNDLED, ignore=shutil.ignore_patterns("*.py"))  # the package is its code


if __name__ == "__main__":
    main(Path(sys.argv[1]))
