"""WNT-softmax against its 32 nearest rivals and against every concept, on English HPO with synonyms held out."""

import random
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from measuring import MINILM, seconds

from clinorm.datasets_builders.loading import load_concepts
from clinorm.training_scripts.linking_data import Term, concept_terms
from clinorm.training_scripts.options import Run
from clinorm.training_scripts.train_linker import HeadFitter, LinkerOptions


def main(folder: Path) -> None:
    terms, by_code = concept_terms(load_concepts("hpo@en").rows), defaultdict(list)
    for term in terms:
        by_code[term.code].append(term)
    chance = random.Random(0)
    held_out: list[Term] = [chance.choice(group) for group in by_code.values() if len(group) > 1]
    learned, texts = sorted(set(terms) - set(held_out)), [term.text for term in held_out]
    # MiniLM, because the bundled encoder has learned these synonyms.
    run = Run(LinkerOptions(character_size=384), folder / "run", {"save_strategy": "no", "disable_tqdm": True})
    fitter = HeadFitter(run, MINILM, {}, [term.text for term in terms])
    print(f"{len(learned)} terms of {len(by_code)} concepts, {len(held_out)} queries")

    def score(name: str) -> None:
        head = fitter.fit("wnt", learned, final=False)
        ranking, _ = head.rank(texts, head.space.join(texts, fitter.encoded(texts)), 1)
        right = sum(head.codes[best] == term.code for best, term in zip(ranking.concepts[:, 0], held_out, strict=True))
        print(f"{name}: top-1 {right / len(held_out):.4f}", end=", ")

    for name, negatives in {"mined": 32, "full softmax": 0}.items():
        run.options.negatives = negatives
        print(f"{seconds(partial(score, name)):.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
