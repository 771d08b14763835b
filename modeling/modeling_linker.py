"""Linkers: a frozen term encoder and a head of concepts."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput

from .concept_head import DEFAULT_TOP_K, ConceptHead, HeadSettings, term_keys
from .configuration_clinorm import BiEncoderConfig, SapXLMRConfig, WNTSoftmaxConfig, nested
from .errors import InputError
from .modeling_sapxlmr import SapXLMRModel
from .pretrained import ClinormPreTrainedModel
from .records import Concept, Link, preferred_names


class Linker(ClinormPreTrainedModel):
    pipeline_task = "concept-linking"
    pipeline_class_name = "ConceptLinkingPipeline"

    def __init__(self, config: WNTSoftmaxConfig, parts: tuple[SapXLMRModel, ConceptHead] | None = None) -> None:
        super().__init__(config)
        self.encoder, self.head = parts or (
            SapXLMRModel(SapXLMRConfig(**config.encoder)),
            ConceptHead(HeadSettings(**config.head)),
        )
        if parts is None:
            self.post_init()

    @staticmethod
    def from_parts(encoder: SapXLMRModel, head: ConceptHead) -> "Linker":
        """A linker that shares, not copies, `encoder` and `head`."""
        by_term = head.settings.vector_for_each == "term"
        kind: Any = BiEncoderForEntityLinking if by_term else WNTSoftmaxForEntityLinking
        linker: Linker = kind(
            kind.config_class(encoder=nested(encoder.config), head=asdict(head.settings)), (encoder, head)
        )
        return linker.eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.eval().requires_grad_(False)
        return self

    def link(self, mentions: Sequence[str], threshold: float | None = None, top_k: int = DEFAULT_TOP_K) -> list[Link]:
        return self.head.link(self.encoder, mentions, threshold, top_k)

    def add_concepts(self, concepts: Iterable[Concept]) -> None:
        """Add new concepts, or more terms to known ones, without retraining."""
        rows = list(concepts)
        if not all(isinstance(row.get(key), str) and row[key].strip() for row in rows for key in ("code", "term")):
            raise InputError("each concept needs a `code` and a `term`, both strings")
        terms = [row["term"] for row in rows]
        self.head.add([row["code"] for row in rows], term_keys(terms), self.head.space.embed(self.encoder, terms))
        self.head.names = preferred_names(rows) | self.head.names

    def remove_concepts(self, codes: Iterable[str]) -> None:
        self.head.remove({codes} if isinstance(codes, str) else set(codes))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        self.config.head = asdict(self.head.settings)
        super().save_pretrained(save_directory, **kwargs)


class WNTSoftmaxForEntityLinking(Linker):
    """One vector a concept, which starts as the mean of its terms' (Gallego and Veredas 2024)."""

    config_class = WNTSoftmaxConfig

    def forward(self, mentions: Sequence[str], labels: Tensor | None = None) -> SequenceClassifierOutput:
        """Logits over `head.codes`: cosine over temperature. `labels` index those codes."""
        with torch.no_grad():
            queries = self.head.space.embed(self.encoder, mentions).to(self.device)
        logits: Any = self.head.logits(queries)
        loss: Any = None if labels is None else nn.functional.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)


class BiEncoderForEntityLinking(Linker):
    """One vector a term. A concept scores as its nearest term does."""

    config_class = BiEncoderConfig
