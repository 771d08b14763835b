"""The configs of every model. Nested configs are plain dicts."""

from typing import Any

from transformers import PretrainedConfig

from .errors import InputError

FORMAT_VERSION = 1


class ClinormConfig(PretrainedConfig):
    """`weight_bits` is 8 when matrices are stored as int8 with one scale a row."""

    def __init__(self, format_version: int = FORMAT_VERSION, weight_bits: int = 32, **kwargs: Any) -> None:
        if format_version > FORMAT_VERSION:
            raise InputError(
                f"this model has format version {format_version} and this clinorm reads up to {FORMAT_VERSION}: "
                "upgrade clinorm"
            )
        self.format_version = format_version
        self.weight_bits = weight_bits
        super().__init__(**kwargs)


class TaggerConfig(ClinormConfig):
    """`encoder` holds the settings of the word encoder that `architecture` names.

    Labels of one group exclude each other; each group is decoded on its own. `auxiliary_labels` are never reported,
    nor is an entity that scores under `min_score`.
    """

    model_type = "clinorm-tagger"

    def __init__(
        self,
        architecture: str = "transformer",
        encoder: dict[str, Any] | None = None,
        label_groups: list[list[str]] | None = None,
        auxiliary_labels: list[str] | None = None,
        scheme: str = "bioes",
        decoding: str = "crf",
        max_words: int = 128,
        min_score: float = 0.0,
        **kwargs: Any,
    ) -> None:
        self.architecture = architecture
        self.encoder = encoder or {}
        self.label_groups = label_groups or []
        self.auxiliary_labels = auxiliary_labels or []
        self.scheme = scheme
        self.decoding = decoding
        self.max_words = max_words
        self.min_score = min_score
        super().__init__(**kwargs)


class EnsembleConfig(ClinormConfig):
    """By `method` "vote", a span needs more than half of the `weights`, which by default are equal.

    By "average", it needs a mean probability over `min_score`, and no likelier span of its label may overlap it.
    """

    model_type = "clinorm-ensemble"

    def __init__(
        self,
        members: list[dict[str, Any]] | None = None,
        method: str = "vote",
        weights: list[float] | None = None,
        min_score: float = 0.5,
        **kwargs: Any,
    ) -> None:
        if method not in ("vote", "average"):
            raise InputError(f"unknown ensemble method {method!r}: choose vote or average")
        self.members = members or []
        self.method = method
        self.weights = weights or []
        self.min_score = min_score
        super().__init__(**kwargs)


class SapXLMRConfig(ClinormConfig):
    """`pooling` is "cls" (SapBERT) or "mean" (most sentence-transformers checkpoints). It has no default."""

    model_type = "clinorm-sapxlmr"

    def __init__(
        self, encoder: dict[str, Any] | None = None, pooling: str | None = None, max_pieces: int = 64, **kwargs: Any
    ) -> None:
        self.encoder = encoder or {}
        self.pooling = pooling
        self.max_pieces = max_pieces
        self.hidden_size = kwargs.pop("hidden_size", self.encoder.get("hidden_size"))
        super().__init__(**kwargs)


class WNTSoftmaxConfig(ClinormConfig):
    """`encoder` is a `SapXLMRConfig`, and `head` a `HeadSettings`."""

    model_type = "clinorm-wnt-softmax"

    def __init__(
        self, encoder: dict[str, Any] | None = None, head: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        self.encoder = encoder or {}
        self.head = head or {}
        super().__init__(**kwargs)


class BiEncoderConfig(WNTSoftmaxConfig):
    model_type = "clinorm-bi-encoder"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class CompositeConfig(ClinormConfig):
    """Each of `linkers` is `{"label", "encoder", "head"}`, where `encoder` indexes `encoders`."""

    model_type = "clinorm"

    def __init__(
        self,
        tagger: dict[str, Any] | None = None,
        encoders: list[dict[str, Any]] | None = None,
        linkers: list[dict[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self.tagger = tagger or {}
        self.encoders = encoders or []
        self.linkers = linkers or []
        super().__init__(**kwargs)


def nested(config: PretrainedConfig) -> dict[str, Any]:
    """`config` as a dict fit to sit inside another: no local path, and nothing that describes a whole repo."""
    dropped = {"_name_or_path", "architectures", "auto_map", "custom_pipelines", "transformers_version", "dtype"}
    return {key: value for key, value in config.to_diff_dict().items() if key not in dropped}
