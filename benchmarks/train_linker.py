"""`clinorm train linker` with its defaults on a made-up terminology: python benchmarks/train_linker.py TERMS"""

import sys
import tempfile
from pathlib import Path

from command_line import CLINORM, measure
from measuring import write_gazetteer

if __name__ == "__main__":
    terms = int(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        write_gazetteer(table := Path(folder, "terms.tsv"), terms, terms * 3 // 4)
        measure(
            f"{terms} terms",
            *CLINORM,
            "train",
            "linker",
            "--terminology",
            table,
            "--output-dir",
            Path(folder, "linker"),
        )
