"""The tagger: a word encoder, and one decoder for each label group."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import TokenClassifierOutput

from .assertion import ASSERTION_LABELS, to_entities
from .batching import batch_tokens, length_batches, length_mask, pad_rows
from .configuration_clinorm import TaggerConfig
from .crf import CRF
from .decoding import Decoding, best_spans, probable_spans
from .errors import InputError
from .pretrained import ClinormPreTrainedModel
from .records import Entity, Span
from .segmentation import segment
from .tag_schemes import OUTSIDE, TagScheme
from .words import WordEncoder
from .words_bilstm import BiLSTMWords
from .words_features import FeatureWords
from .words_transformer import TransformerWords

WORD_ENCODERS: dict[str, Callable[[dict[str, Any], int], WordEncoder]] = {
    "transformer": TransformerWords,
    "bilstm": BiLSTMWords,
    "crf": FeatureWords,
}
NOT_ANNOTATED = -100

_BATCHES_AT_ONCE = 256
_DECODER_BATCH_WORDS = 16_384


def in_reading_order(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span.start, -span.end, span.label))


class SpanFinder(ClinormPreTrainedModel):
    """What a tagger and an ensemble have in common."""

    pipeline_task = "clinical-entities"
    pipeline_class_name = "ClinicalEntitiesPipeline"

    @property
    def labels(self) -> list[str]:
        """Every label that `find_spans` can give."""
        raise NotImplementedError

    def find_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's character spans in reading order, cues and scopes included."""
        raise NotImplementedError

    def possible_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's spans that have any fair chance, rivals included, with their probabilities as scores."""
        raise NotImplementedError

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        labels = self.labels
        return [to_entities(text, spans, labels) for text, spans in zip(texts, self.find_spans(texts), strict=True)]


class ClinormTagger(SpanFinder):
    config_class = TaggerConfig
    auto_classes = ("AutoModel", "AutoModelForTokenClassification")

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__(config)
        self.schemes = [TagScheme(config.scheme, labels) for labels in config.label_groups]
        bounds = list(accumulate((len(scheme.tags) for scheme in self.schemes), initial=0))
        self.columns = [slice(*pair) for pair in pairwise(bounds)]
        self.words = WORD_ENCODERS[config.architecture](config.encoder, bounds[-1])
        self.decoders = nn.ModuleList(CRF(scheme.allowed, config.decoding == "crf") for scheme in self.schemes)
        findings = [label for label in self.labels if label not in ASSERTION_LABELS] or self.labels
        stock_tags = ["O"] + [f"{prefix}-{label}" for label in findings for prefix in "BI"]
        config.id2label = dict(enumerate(stock_tags))
        config.label2id = {tag: index for index, tag in enumerate(stock_tags)}
        self.post_init()

    @property
    def labels(self) -> list[str]:
        hidden = self.config.auxiliary_labels
        return [label for group in self.config.label_groups for label in group if label not in hidden]

    def _groups(self) -> Iterator[tuple[TagScheme, slice, Any]]:
        return zip(self.schemes, self.columns, self.decoders, strict=True)

    def forward(self, labels: Tensor | None = None, **features: Tensor) -> TokenClassifierOutput:
        """With `labels` (batch, words, groups) and `words.featurize`'s output, the loss for each word.

        With only a tokenizer's output, IOB logits for each piece, as the stock pipeline expects.
        """
        if labels is None:
            return TokenClassifierOutput(logits=self._stock_logits(features))
        scores = self.words(**features)
        loss = scores.sum() * 0
        for (_, columns, decoder), tags in zip(self._groups(), labels.unbind(2), strict=True):
            # Keeps every weight in the graph, as distributed training requires.
            loss = loss + sum(weight.sum() * 0 for weight in decoder.parameters())
            rows = tags[:, 0] != NOT_ANNOTATED
            if not rows.any():
                continue
            emissions, tags = scores[rows][..., columns], tags[rows]
            if self.config.decoding == "crf":
                mask = tags != NOT_ANNOTATED
                loss += (decoder.log_partition(emissions, mask) - decoder.path_score(emissions, tags, mask)).sum()
            else:
                loss += nn.functional.cross_entropy(emissions.transpose(1, 2), tags, reduction="sum")
        return TokenClassifierOutput(loss=loss / (labels != NOT_ANNOTATED).any(2).sum())

    def _stock_logits(self, features: dict[str, Tensor]) -> Tensor:
        if not isinstance(self.words, TransformerWords):
            raise InputError(f"a {self.config.architecture} tagger has no tokenizer: call `annotate` or its pipeline")
        scores = self.words.output(self.words.backbone(features["input_ids"], features["attention_mask"]))
        odds: dict[str, list[Tensor]] = {"O": [torch.zeros_like(scores[..., 0])]}
        for scheme, columns, _ in self._groups():
            group = scores[..., columns]
            for index, tag in enumerate(scheme.tags[1:], start=1):
                stock_tag = ("B" if tag[0] in "BS" else "I") + tag[1:]
                odds.setdefault(stock_tag, []).append(group[..., index] - group[..., OUTSIDE])
        stock_tags = self.config.label2id or {}
        return torch.stack([torch.stack(odds[tag]).logsumexp(0) for tag in stock_tags], dim=2)

    def find_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        least = self.config.min_score
        # A doubtful scope is kept: its edges are what is in doubt, and without it a denial is lost.
        return [
            [span for span in spans if span.score >= least or span.label in ASSERTION_LABELS]
            for spans in self._spans(texts, best_spans)
        ]

    def possible_spans(self, texts: Sequence[str]) -> list[list[Span]]:
        return self._spans(texts, probable_spans)

    @torch.inference_mode()
    def _spans(self, texts: Sequence[str], decoding: Decoding) -> list[list[Span]]:
        notes = [segment(text, self.config.max_words) for text in texts]
        # Templates and copied paragraphs repeat, so each distinct sentence is tagged once.
        sentences = list(dict.fromkeys(tuple(part.words) for note in notes for part in note))
        found = dict(zip(sentences, self._decode(self._word_scores(sentences), decoding), strict=True))
        results = []
        for note in notes:
            spans: list[Span] = []
            for part in note:
                for first, last, label, score in found[tuple(part.words)]:
                    start, end = int(part.offsets[first, 0]), int(part.offsets[last - 1, 1])
                    if first in part.owned:
                        spans.append(Span(start, end, label, score))
            results.append(in_reading_order(spans))
        return results

    def _word_scores(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """Each sentence's (words, tags of all groups) scores."""
        budget = batch_tokens(self.device, self.words.cpu_batch)
        batches = length_batches([self.words.cost(words) for words in sentences], budget)
        scores: dict[int, Tensor] = {}
        for start in range(0, len(batches), _BATCHES_AT_ONCE):
            group = batches[start : start + _BATCHES_AT_ONCE]
            features = [self.words.featurize([sentences[index] for index in batch]) for batch in group]
            for batch, padded in zip(group, self.words.infer(features, self.device), strict=True):
                for index, row in zip(batch, padded.cpu(), strict=True):
                    scores[index] = row[: len(sentences[index])]
        return [scores[index] for index in range(len(sentences))]

    def _decode(self, scores: list[Tensor], decoding: Decoding) -> list[list[Span]]:
        """Each sentence's word spans."""
        spans: list[list[Span]] = [[] for _ in scores]
        lengths = [len(sentence) for sentence in scores]
        labels = set(self.labels)
        for batch in length_batches(lengths, _DECODER_BATCH_WORDS):
            mask = length_mask([lengths[index] for index in batch])
            padded = pad_rows(torch.cat([scores[index] for index in batch]), mask)
            for scheme, columns, decoder in self._groups():
                if labels.isdisjoint(scheme.labels):
                    continue
                for row, span in decoding(scheme, decoder, padded[..., columns], mask):
                    if span.label in labels:
                        spans[batch[row]].append(span)
        return spans

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        super().save_pretrained(save_directory, **kwargs)
        if isinstance(self.words, TransformerWords):
            self.words.backbone.write_stock_tokenizer(Path(save_directory), self.words.backbone.max_pieces)
