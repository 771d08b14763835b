import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
QUICK = ["--save-strategy", "no", "--bf16", "false", "--disable-tqdm", "true"]
MODELS = ["bert", "crf", "bilstm", "ensemble", "encoder", "wnt", "bi-encoder", "composite"]
NO_CLINORM = "import sys; sys.modules.update(dict.fromkeys(['clinorm', 'onnxruntime', 'datasets']))\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run(*args, status=0):
    """The command line, in this process. An exception that escapes it, and so a traceback, fails the test."""
    from clinorm.cli.main import main

    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(arg) for arg in args])
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
    message = code if isinstance(code, str) else ""
    result = Result(1 if message else code, out.buffer.getvalue().decode(), err.getvalue() + message)
    assert result.status == status, result.err
    return result


def refusal(*args):
    return run(*args, status=1).err


def python(code, *args, env=None, executable=sys.executable, cwd=None):
    """The JSON on the last line that `code` prints, in a new process."""
    command = [executable, "-c", code, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(env or {})}, cwd=cwd)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def words(entities):
    return [entity["word"] for entity in entities]


def card_snippet(folder):
    return (Path(folder) / "README.md").read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]
