import os
import tempfile

# Set before any Hugging Face library is imported: tests never reach the network or the user's caches.
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=tempfile.mkdtemp(prefix="clinorm-tests-"), HF_HUB_DISABLE_TELEMETRY="1")
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ.pop("HF_TOKEN", None)

import shutil
from functools import cache

import pytest
from helpers import QUICK, run
from hypothesis import settings
from synthetic import documents, write_encoder, write_terms

from clinorm.formats.brat import write_brat

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_unconfigure():
    shutil.rmtree(os.environ["HF_HOME"], ignore_errors=True)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def corpus(shared):
    write_brat(documents(40), shared / "train")
    return shared / "train"


@pytest.fixture(scope="session")
def validation(shared):
    write_brat(documents(8, seed=1), shared / "validation")
    return shared / "validation"


@pytest.fixture(scope="session")
def terms(shared):
    return write_terms(shared / "terms.tsv")


@pytest.fixture(scope="session")
def checkpoint(shared):
    return cache(lambda family="bert": write_encoder(shared / f"base-{family}", family))


@pytest.fixture(scope="session")
def model(shared, corpus, validation, terms, checkpoint):
    """A function from a name to the folder of a small trained model."""
    tagger = ["train", "tagger", "--train", corpus, "--validation", validation, *QUICK]
    linker = ["train", "linker", "--terminology", terms, "--system", "urn:test", *QUICK]

    def command(name):
        if name in ("bert", "roberta", "xlm-roberta"):
            return [*tagger, "--encoder", checkpoint(name), "--num-train-epochs", 10]
        if name in ("crf", "bilstm"):
            return [*tagger, "--architecture", name, "--hidden-size", 32, "--num-train-epochs", 12]
        if name in ("wnt", "bi-encoder"):
            return [*linker, "--encoder", build("encoder"), "--kind", name]
        if name == "encoder":
            options = ["--encoder", checkpoint("xlm-roberta"), "--pooling", "mean", "--num-train-epochs", 30]
            return ["train", "encoder", "--terminology", terms, *options, *QUICK]
        if name == "ensemble":
            return ["ensemble", *map(build, ["crf", "bilstm", "roberta"]), "--validation", validation]
        assert name == "composite"
        return ["assemble", "--tagger", build("bert"), "--linker", f"SINTOMA={build('wnt')}"]

    @cache
    def build(name):
        run(*command(name), "--output-dir", shared / name)
        return shared / name

    return build


@pytest.fixture
def annotate(model):
    """`clinorm annotate` with the small composite."""
    return lambda *args, status=0: run(
        "annotate", *args, "--model", model("composite"), "--precision", "fp32", status=status
    )
