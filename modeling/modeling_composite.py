"""The whole job: a tagger, and a linker for each of its labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Self

import torch
from torch import nn

from .concept_head import DEFAULT_TOP_K, ConceptHead, HeadSettings
from .configuration_clinorm import CompositeConfig, SapXLMRConfig, nested
from .errors import InputError
from .modeling_ensemble import build_span_finder
from .modeling_linker import Linker
from .modeling_sapxlmr import SapXLMRModel
from .modeling_tagger import SpanFinder
from .pretrained import ClinormPreTrainedModel
from .records import Entity


class ClinormModel(ClinormPreTrainedModel):
    config_class = CompositeConfig
    pipeline_task = SpanFinder.pipeline_task
    pipeline_class_name = SpanFinder.pipeline_class_name

    def __init__(self, config: CompositeConfig) -> None:
        super().__init__(config)
        self.tagger = build_span_finder(config.tagger)
        self.encoders: Any = nn.ModuleList(SapXLMRModel(SapXLMRConfig(**settings)) for settings in config.encoders)
        self.heads: Any = nn.ModuleList(ConceptHead(HeadSettings(**entry["head"])) for entry in config.linkers)
        self.post_init()

    @classmethod
    def from_parts(cls, tagger: SpanFinder, linkers: Mapping[str, Linker]) -> Self:
        """`linkers` is by label. Those with the same encoder share one copy of it."""
        if unknown := set(linkers) - set(tagger.labels):
            raise InputError(f"the tagger has no label {min(unknown)!r}: it has {', '.join(tagger.labels)}")
        with torch.device("meta"):
            model = cls(CompositeConfig(tagger=nested(tagger.config)))
        model.tagger = tagger
        for label, linker in linkers.items():
            same = [index for index, encoder in enumerate(model.encoders) if _same_encoder(encoder, linker.encoder)]
            if not same:
                same.append(len(model.encoders))
                model.encoders.append(linker.encoder)
                model.config.encoders.append(nested(linker.encoder.config))
            head = ConceptHead(linker.head.settings) if linker.head in model.heads else linker.head
            if head is not linker.head:  # safetensors cannot hold one tensor under two names
                head.load_state_dict(linker.head.state_dict())
                head.codes, head.names, head.popularity = linker.head.codes, linker.head.names, linker.head.popularity
            model.heads.append(head)
            model.config.linkers.append({"label": label, "encoder": same[0]})
        return model.eval()

    @property
    def linker_labels(self) -> list[str]:
        return [entry["label"] for entry in self.config.linkers]

    def linker(self, label: str) -> Linker:
        """The linker of `label`. Changes to its concepts are changes to this model."""
        if label not in self.linker_labels:
            raise InputError(f"there is no linker for {label!r}: choose one of {', '.join(self.linker_labels)}")
        index = self.linker_labels.index(label)
        return Linker.from_parts(self.encoders[self.config.linkers[index]["encoder"]], self.heads[index])

    def annotate(
        self, texts: Sequence[str], threshold: float | None = None, top_k: int = DEFAULT_TOP_K
    ) -> list[list[Entity]]:
        notes = self.tagger.annotate(texts)
        for entry, head in zip(self.config.linkers, self.heads, strict=True):
            entities = [entity for note in notes for entity in note if entity["entity_group"] == entry["label"]]
            links = head.link(
                self.encoders[entry["encoder"]], [entity["word"] for entity in entities], threshold, top_k
            )
            for entity, link in zip(entities, links, strict=True):
                entity.update(link)
        return notes

    def forward(self, texts: Sequence[str], **options: Any) -> list[list[Entity]]:
        return self.annotate(texts, **options)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        for entry, head in zip(self.config.linkers, self.heads, strict=True):
            entry["head"] = asdict(head.settings)
        super().save_pretrained(save_directory, **kwargs)


def _same_encoder(first: SapXLMRModel, second: SapXLMRModel) -> bool:
    states = first.state_dict(), second.state_dict()
    return (
        (first.config.pooling, first.config.max_pieces) == (second.config.pooling, second.config.max_pieces)
        and first.backbone.tokenizer.to_str() == second.backbone.tokenizer.to_str()
        and states[0].keys() == states[1].keys()
        and all(torch.equal(tensor, states[1][name]) for name, tensor in states[0].items())
    )
