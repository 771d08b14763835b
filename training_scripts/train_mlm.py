"""`clinorm train mlm`: more masked-language-model pretraining, on the user's own notes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling, set_seed

from clinorm.datasets_builders.loading import load_unlabelled
from clinorm.model_cards.facts import card_facts, result
from clinorm.modeling.errors import InputError
from clinorm.runtime.loading import model_class
from clinorm.training_scripts.base_encoders import lineage_of
from clinorm.training_scripts.finishing import finish
from clinorm.training_scripts.options import option, parse_run
from clinorm.training_scripts.train_tagger import drop_copies
from clinorm.training_scripts.trainer import PlannedBatches, PlannedTrainer

_UNMASKED = -100
_MOST_HELD_OUT = 256


@dataclass
class MlmOptions:
    """Continue pretraining. The result is a plain transformers checkpoint, for `train tagger --encoder`."""

    encoder: str | None = option(None, "A BERT, RoBERTa or XLM-R checkpoint: a folder or Hub id.")
    unlabelled: list[str] = option([], "Notes: files, folders, zips, tables or a builder's split.")
    text_column: str | None = option(None, "The column of a table that holds the notes.")
    exclude: list[str] = option([], "Notes, such as a test set, whose copies are dropped.")
    max_pieces: int = option(128, "The length of a training sequence.")
    mask_share: float = option(0.15, "The share of pieces to mask.")


class MaskedOnly(nn.Module):
    """Scores the vocabulary only at masked positions: for a multilingual model that layer is most of the work."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> dict[str, Tensor]:
        masked = labels != _UNMASKED
        with self.model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][masked]):
            logits = self.model(input_ids=input_ids, attention_mask=attention_mask).logits
        return {
            "loss": nn.functional.cross_entropy(logits, labels[masked], reduction="sum") / masked.sum().clamp(min=1)
        }


def main(argv: Sequence[str]) -> None:
    run = parse_run(MlmOptions, "mlm", argv)
    options = run.options
    if not options.encoder or not options.unlabelled:
        raise InputError("pass --encoder, the checkpoint to start from, and --unlabelled, the notes")
    if model_class(options.encoder):
        raise InputError(f"{options.encoder}: has no language-model head: pass the checkpoint that it was made from")
    args = run.arguments(learning_rate=5e-5, per_device_train_batch_size=16, num_train_epochs=1)
    set_seed(args.seed)
    corpora = [load_unlabelled(source, options.text_column) for source in options.unlabelled]
    drop_copies(corpora, map(load_unlabelled, options.exclude))
    texts = [note["text"] for corpus in corpora for note in corpus.rows if note["text"].strip()]
    if not texts:
        raise InputError("--unlabelled has no note to learn from")
    tokenizer = AutoTokenizer.from_pretrained(options.encoder)
    model = AutoModelForMaskedLM.from_pretrained(options.encoder, dtype=torch.float32, use_kernels=False)
    rows = [
        np.array(ids, dtype=np.int32)
        for text in texts
        for ids in tokenizer(
            [text], truncation=True, max_length=options.max_pieces, return_overflowing_tokens=True
        ).input_ids
    ]
    cut = len(rows) - min(len(rows) // 20, _MOST_HELD_OUT)
    masker = DataCollatorForLanguageModeling(tokenizer, mlm_probability=options.mask_share)
    size = args.per_device_train_batch_size

    def plan(random: np.random.Generator) -> list[Any]:
        return np.split(random.permutation(cut), range(size, cut, size))

    def collate(indices: Sequence[int]) -> dict[str, Tensor]:
        return dict(masker([{"input_ids": rows[index].tolist()} for index in indices]))

    objective = MaskedOnly(model)
    held_out = [collate(range(start, min(start + size, len(rows)))) for start in range(cut, len(rows), size)]

    @torch.no_grad()
    def perplexity() -> float:
        objective.eval()
        batches = ({name: value.to(model.device) for name, value in batch.items()} for batch in held_out)
        return math.exp(sum(float(objective(**batch)["loss"]) for batch in batches) / len(held_out))

    scores = {"perplexity_before": perplexity()} if held_out else {}
    PlannedTrainer(objective, args, PlannedBatches(plan, args.seed), collate).fit()
    results = (
        [result("fill-mask", "held-out training data", {**scores, "perplexity": perplexity()})] if held_out else []
    )
    model.config.card = card_facts(lineage_of(options.encoder, model.config), corpora, results)
    finish(model, run.output_dir, tokenizer)
