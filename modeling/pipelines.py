"""The pipelines. Each takes one text, a list, a datasets column or a generator, and batches across its items."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from transformers import Pipeline

from .errors import InputError
from .hashing import stable_hash
from .modeling_composite import ClinormModel
from .precision import set_precision
from .streams import CHUNK_CHARACTERS, chunks

_LEAST_CHARACTERS_AN_ITEM = 50


class ClinormPipeline(Pipeline):
    """`precision` is "auto", "fp32" or "bf16". `names` gives names to codes, over any that the model has."""

    _load_tokenizer = _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]
    _load_video_processor = False  # type: ignore[assignment]
    options: tuple[str, ...] = ()
    model: Any

    def __init__(
        self, model: Any, precision: str = "auto", names: Mapping[str, str] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(model, **kwargs)
        self.precision = set_precision(self.model.eval(), precision, self.device)
        self.names = names or {}

    def __call__(self, inputs: Any, *args: Any, batch_size: Any = None, num_workers: Any = None, **options: Any) -> Any:
        """One result for a text, a list for anything with a length, and a lazy iterator for a generator."""
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        if isinstance(inputs, str):
            return self._forward([inputs], **options)[0]
        if isinstance(inputs, Mapping) or hasattr(inputs, "columns") or hasattr(inputs, "column_names"):
            raise InputError("pass the column that holds the texts, not the whole table")
        results = self._stream(inputs if isinstance(inputs, Iterable) else iter(inputs), options)
        return list(results) if isinstance(inputs, Sized) else results

    def _stream(self, inputs: Iterable[Any], options: dict[str, Any]) -> Iterator[Any]:
        texts = map(self.preprocess, inputs)
        for chunk in chunks(texts, lambda text: max(len(text), _LEAST_CHARACTERS_AN_ITEM), CHUNK_CHARACTERS):
            yield from self._forward(chunk, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := options.keys() - self.options:
            raise InputError(
                f"unknown option {min(unknown)!r}: this pipeline takes {', '.join(self.options) or 'none'}"
            )
        return {}, {name: value for name, value in options.items() if value is not None}, {}

    def preprocess(self, input_: Any, **unused: Any) -> Any:
        if input_ is None or (isinstance(input_, float) and input_ != input_):  # a table's empty cell
            return ""
        if not isinstance(input_, str):
            raise InputError(f"expected a text and got {type(input_).__name__}")
        return input_

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        raise NotImplementedError

    def postprocess(self, model_outputs: Any, **unused: Any) -> Any:
        if self.names:
            for link in model_outputs:
                for coded in (link, *link["candidates"]):
                    coded["name"] = self.names.get(coded["code"], coded["name"])
        return model_outputs

    def fingerprint(self) -> str:
        """Changes with anything that could change a result."""
        return str(stable_hash(repr((self.model.fingerprint(), self.names, self.precision, self._forward_params))))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """Write a complete Hub repo, code included."""
        self.model.save_pretrained(save_directory, **kwargs)


class ClinicalEntitiesPipeline(ClinormPipeline):
    """Notes into entities."""

    options = ("threshold", "top_k")

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        notes = self.model.annotate(input_tensors, **options if isinstance(self.model, ClinormModel) else {})
        return [self.postprocess(entities) for entities in notes]


class ConceptLinkingPipeline(ClinormPipeline):
    """Mentions into codes."""

    options = ("threshold", "top_k")

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        links = self.postprocess(self.model.link(input_tensors, **options))
        return [{"text": text, **link} for text, link in zip(input_tensors, links, strict=True)]


class TermEncodingPipeline(ClinormPipeline):
    """Terms into unit vectors."""

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        return self.model.encode(input_tensors).tolist()
