"""The term encoder that a linker or a self-alignment run starts from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from clinorm.modeling.configuration_clinorm import SapXLMRConfig
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_sapxlmr import SapXLMRModel
from clinorm.runtime.loading import read_json
from clinorm.training_scripts.base_encoders import BaseEncoder
from clinorm.training_scripts.options import option


@dataclass
class TermEncoderOptions:
    encoder: str | None = option(None, "A folder or Hub id. By default the bundled term encoder.")
    pooling: str | None = option(None, "cls or mean. Needed only if the encoder does not say.", choices=["cls", "mean"])


def new_term_encoder(
    options: TermEncoderOptions,
    layers: int | None = None,
    vocabulary_size: int | None = None,
    terms: Iterable[str] = (),
) -> SapXLMRModel:
    base = BaseEncoder.load(options.encoder, for_terms=True)
    pooling = options.pooling or base.pooling or _declared_pooling(str(options.encoder))
    if layers:
        base.keep_layers(layers)
    if vocabulary_size:
        base.trim_vocabulary(Counter(word for term in terms for word in term.split()), vocabulary_size)
    model = SapXLMRModel(SapXLMRConfig(encoder=base.settings(), pooling=pooling, card=base.lineage))
    base.copy_into(model.backbone)
    return model.eval()


def _declared_pooling(source: str) -> str:
    """What a sentence-transformers checkpoint says of itself. SapBERT's say nothing, and use the first token."""
    modules: list[dict[str, Any]] = read_json(source, "modules.json") or []
    kinds = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if extra := kinds.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise InputError(
            f"{source}: has a {min(extra)} layer, which clinorm does not run: pass --pooling to leave it out"
        )
    if "Pooling" in kinds:
        settings = read_json(source, f"{kinds['Pooling']}/config.json") or {}
        modes = [name for name, value in settings.items() if name.startswith("pooling_mode_") and value]
        mode = settings.get("pooling_mode") or " ".join(modes)
        known = {"cls": "cls", "pooling_mode_cls_token": "cls", "mean": "mean", "pooling_mode_mean_tokens": "mean"}
        if str(mode) in known:
            return known[mode]
    elif "sapbert" in source.lower():
        return "mean" if "mean" in source.lower() else "cls"
    raise InputError(f"{source}: does not say how it pools: pass --pooling cls or --pooling mean")
