"""Runs models as someone would who has transformers and no clinorm."""

import json

from helpers import NO_CLINORM, python
from synthetic import NOTE

import clinorm

TEXTS = [NOTE, "", "cefaleas"]
_PROBE = """
import json, sys
from transformers import AutoModel, pipeline
results = {}
for source in sys.argv[2:]:
    nlp = pipeline(model=source, trust_remote_code=True, precision="fp32")
    assert type(AutoModel.from_pretrained(source, trust_remote_code=True)).__name__ == type(nlp.model).__name__
    results[source] = nlp(json.loads(sys.argv[1]))
print(json.dumps(results))
"""


def remote_results(sources, **options):
    return python(NO_CLINORM + _PROBE, json.dumps(TEXTS), *sources, **options)


def local_results(folder):
    return clinorm.load(folder, precision="fp32")(TEXTS)
