"""Trains a head's concept vectors on term vectors that were computed once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import TrainingArguments

from clinorm.modeling.concept_head import ConceptHead
from clinorm.runtime.acceleration import shortlist
from clinorm.training_scripts.trainer import Optimization, PlannedBatches, PlannedTrainer


class _Objective(nn.Module):
    def __init__(self, head: ConceptHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, queries: Tensor, labels: Tensor, rivals: Tensor | None = None) -> dict[str, Tensor]:
        if rivals is None:
            logits = self.head.logits(queries)
        else:
            concepts = torch.cat([labels[:, None], rivals], dim=1)
            repeated = nn.functional.pad(rivals == labels[:, None], (1, 0))
            logits = self.head.logits(queries, concepts).masked_fill(repeated, -torch.inf)
            labels = torch.zeros_like(labels)
        # Summed, so that the step that a term gives its concept does not depend on the batch size.
        return {"loss": nn.functional.cross_entropy(logits, labels, reduction="sum")}


class _SparseTrainer(PlannedTrainer):
    def _get_grad_norm(self, *args: Any, **kwargs: Any) -> Any:
        """Only for the log, and torch has no norm for sparse gradients."""
        return None


def train_concept_vectors(
    head: ConceptHead,
    queries: Tensor,
    labels: Tensor,
    rows: Tensor,
    args: TrainingArguments,
    negatives: int,
    radam: bool,
) -> None:
    """An epoch has the terms that `rows` lists.

    With `negatives`, each term competes only with that many of its nearest concepts, which hold nearly all of the
    softmax's mass, and only their vectors are updated.
    """
    rivals = shortlist(head.vectors)(queries, negatives) if 0 < negatives < len(head.codes) else None

    def plan(random: np.random.Generator) -> list[Tensor]:
        return list(rows[random.permutation(len(rows))].split(args.per_device_train_batch_size))

    def collate(batch: Tensor) -> dict[str, Tensor]:
        return {
            "queries": queries[batch],
            "labels": labels[batch],
            **({} if rivals is None else {"rivals": rivals[batch]}),
        }

    batches = PlannedBatches(plan, args.seed)
    _SparseTrainer(_Objective(head), args, batches, collate, optimization=Optimization(radam)).fit()
    head.cpu().zero_grad()
    with torch.no_grad():
        head.vectors.div_(head.vectors.norm(dim=1, keepdim=True))
