"""Training and linking at the size of the official gazetteer: 167,000 terms of 121,760 concepts, in 768 numbers."""

import resource
import tempfile
from multiprocessing import get_context
from pathlib import Path

import faiss
import torch
from measuring import seconds, write_gazetteer
from sentence_transformers import SentenceTransformer
from torch import nn

import clinorm
from clinorm.datasets_builders.loading import load_mentions
from clinorm.modeling.concept_head import ConceptHead, HeadSettings, term_keys
from clinorm.modeling.modeling_linker import Linker
from clinorm.training_scripts.options import Run
from clinorm.training_scripts.train_linker import LinkerOptions, wnt_arguments
from clinorm.training_scripts.wnt_training import train_concept_vectors

TERMS, CONCEPTS = 167_000, 121_760


def dense_epoch_seconds() -> float:
    """The authors' recipe, from a few steps: every concept's vector, RAdam, batches of 32."""
    weights = nn.Parameter(torch.randn(CONCEPTS, 768))
    optimizer = torch.optim.RAdam([weights], lr=5e-5)

    def step() -> None:
        logits = nn.functional.normalize(torch.randn(32, 768)) @ nn.functional.normalize(weights).T
        nn.functional.cross_entropy(logits, torch.randint(CONCEPTS, (32,))).backward()
        optimizer.step()
        optimizer.zero_grad()

    return min(seconds(step) for _ in range(3)) * TERMS / 32


def main(folder: Path) -> None:
    texts = write_gazetteer(folder / "gazetteer.tsv", TERMS, CONCEPTS)
    codes = [line.partition("\t")[0] for line in (folder / "gazetteer.tsv").read_text().splitlines()[1:]]
    encoder = clinorm.load(label="SINTOMA").model.encoder
    head = ConceptHead(HeadSettings(384, 384, 0.4))
    vectors = head.space.embed(encoder, texts)
    head.add(codes, term_keys(texts), vectors)
    number = {code: index for index, code in enumerate(head.codes)}
    labels = torch.tensor([number[code] for code in codes])
    args = wnt_arguments(
        Run(LinkerOptions(), folder / "run", {"num_train_epochs": 1, "save_strategy": "no", "disable_tqdm": True})
    )
    ours = seconds(lambda: train_concept_vectors(head, vectors, labels, torch.arange(TERMS), args, 32, radam=False))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    with get_context("spawn").Pool(1) as fresh:  # training has changed this process's allocator
        dense = fresh.apply(dense_epoch_seconds)
    print(f"one WNT epoch, with mining: {ours:.0f} s in {peak:.1f} GB; dense {dense:.0f} s; {dense / ours:.0f}x")
    print(f"dense, with clinorm's allocator settings: {dense_epoch_seconds():.0f} s")

    Linker.from_parts(encoder, head).save_pretrained(folder / "linker")
    encoder.save_pretrained(folder / "encoder")
    mentions = [mention["text"] for mention in load_mentions("symptemist-linking:test").rows]
    theirs = SentenceTransformer(str(folder / "encoder"), trust_remote_code=True)
    index = faiss.IndexFlatIP(384)
    index.add(vectors[:, :384].contiguous().numpy())
    baseline = seconds(lambda: index.search(theirs.encode(mentions), 5))
    fast, exact = (
        clinorm.load(folder / "linker", threshold=0),
        clinorm.load(folder / "linker", threshold=0, precision="fp32"),
    )
    ours = seconds(lambda: fast(mentions))
    same = sum(a["code"] == b["code"] for a, b in zip(fast(mentions), exact(mentions), strict=True)) / len(mentions)
    print(f"linking: {len(mentions) / ours:.0f} mentions/s; baseline {len(mentions) / baseline:.0f}")
    print(f"{baseline / ours:.1f}x; the same first code as in fp32 for {same:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
