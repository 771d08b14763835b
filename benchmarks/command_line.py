"""Start-up time, and how time and memory grow, through the command line."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import notes

CLINORM = [sys.executable, "-m", "clinorm"]
# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(name: str, *command: str | os.PathLike[str], repeats: int = 1) -> None:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        kilobytes = int(
            subprocess.run([sys.executable, "-c", _MEASURE, *command], check=True, capture_output=True).stdout
        )
        times.append(time.perf_counter() - start)
    print(f"{name}: {min(times):.2f} s, {kilobytes / 1e6:.2f} GB")


def main() -> None:
    measure("import torch, transformers", sys.executable, "-c", "import torch, transformers", repeats=2)
    measure("from transformers import pipeline", sys.executable, "-c", "from transformers import pipeline", repeats=2)
    measure("clinorm --help", *CLINORM, "--help", repeats=2)
    measure("one note", *CLINORM, "annotate", Path(__file__).parent.parent / "examples/urgencias.txt", repeats=2)
    texts = notes("cantemist:train", 500)
    with tempfile.TemporaryDirectory() as folder:
        for count in (50, 500):
            table, long_note = Path(folder, f"{count}.jsonl"), Path(folder, f"{count}.txt")
            table.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts[:count]))
            measure(f"{count} notes", *CLINORM, "annotate", table, "--output", f"{table}.parquet")
            long_note.write_text("\n".join(texts[: count // 2]), encoding="utf-8")
            measure(f"one note as long as {count // 2}", *CLINORM, "annotate", long_note)


if __name__ == "__main__":
    main()
