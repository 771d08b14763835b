"""`clinorm train encoder`: SapBERT's self-alignment, which pulls each concept's terms together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from pytorch_metric_learning import losses, miners
from torch import Tensor, nn
from transformers import set_seed

from clinorm.model_cards.facts import card_facts
from clinorm.modeling.batching import length_batches, pad_ids
from clinorm.modeling.modeling_sapxlmr import SapXLMRModel
from clinorm.training_scripts.base_encoders import learning_rate_for
from clinorm.training_scripts.finishing import finish
from clinorm.training_scripts.linking_data import (
    LinkingData,
    LinkingOptions,
    concept_terms,
    mention_terms,
    open_world_split,
)
from clinorm.training_scripts.options import option, parse_run
from clinorm.training_scripts.synonym_batches import Pair, SynonymBatches, synonym_sets
from clinorm.training_scripts.term_encoders import new_term_encoder
from clinorm.training_scripts.trainer import PlannedBatches, PlannedTrainer, enough_epochs
from clinorm.training_scripts.vocabulary import only_rows_in_use

_TOKENS_A_PASS = 1024


@dataclass
class EncoderOptions(LinkingOptions):
    """Self-align a term encoder. The batch size counts synonym pairs."""

    layers: int | None = option(None, "Keep only this many of the first layers.")
    vocabulary_size: int | None = option(None, "Keep only this many pieces, and ignore case and accents.")
    mention_repeats: int = option(3, "How many times an epoch has each distinct mention.")
    look_alikes: bool = option(True, "Put concepts that are spelt alike in one batch, as hard negatives.")
    hold_out: bool = option(True, "Leave out the codes, terms and mentions that `train linker` calibrates with.")
    miner_margin: float = option(0.2, "A pair is mined unless it beats the hardest rival pair by this much.")


class SelfAlignment(nn.Module):
    """The multi-similarity loss over mined hard pairs, with SapBERT's scales."""

    def __init__(self, encoder: SapXLMRModel, margin: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.miner = miners.MultiSimilarityMiner(epsilon=margin)
        self.loss = losses.MultiSimilarityLoss(alpha=2, beta=50, base=0.5)

    def forward(self, passes: list[tuple[Tensor, Tensor]], labels: Tensor) -> dict[str, Tensor]:
        vectors = torch.cat([self.encoder(ids, mask).pooler_output for ids, mask in passes])
        with torch.autocast(vectors.device.type, enabled=False):
            return {"loss": self.loss(vectors, labels, self.miner(vectors, labels))}


def main(argv: Sequence[str]) -> None:
    run = parse_run(EncoderOptions, "encoder", argv)
    options = run.options
    set_seed(run.given.get("seed", 42))
    data = LinkingData.load(options)
    terms, sources = concept_terms(data.concepts), [source.rows for source in data.mentions]
    mentions = mention_terms(chain.from_iterable(sources), {term.code for term in terms})
    learned = set(open_world_split(terms, sources, [], True)[0] if options.hold_out else terms + mentions)
    terms += list(dict.fromkeys(mentions)) * options.mention_repeats
    sets = synonym_sets(term for term in terms if term in learned)
    encoder = new_term_encoder(options, options.layers, options.vocabulary_size, (term.text for term in terms))
    backbone = encoder.backbone
    args = run.arguments(learning_rate=learning_rate_for(backbone.model.config), per_device_train_batch_size=128)
    batches = PlannedBatches(
        SynonymBatches(sets, args.per_device_train_batch_size, options.look_alikes).plan, args.seed
    )
    args.num_train_epochs = run.given.get("num_train_epochs", enough_epochs(3, len(batches), steps=50))

    def collate(pairs: list[Pair]) -> dict[str, Any]:
        rows = encoder.tokenize([text for _, *texts in pairs for text in texts])
        passes = length_batches([len(row) for row in rows], _TOKENS_A_PASS)  # like lengths, so little padding
        return {
            "passes": [pad_ids([rows[index] for index in indices], backbone.pad_id) for indices in passes],
            "labels": torch.tensor([pairs[index // 2][0] for indices in passes for index in indices]),
        }

    ids = {piece for texts in sets for row in encoder.tokenize(texts) for piece in row}
    with only_rows_in_use(backbone.model, chain(ids, [backbone.pad_id])):
        PlannedTrainer(SelfAlignment(encoder, options.miner_margin), args, batches, collate).fit()
    encoder.config.card = card_facts(encoder.config.card, data.sources)
    finish(encoder.eval(), run.output_dir)
