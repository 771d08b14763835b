"""Models made of trained parts: ensembles and composites."""

from collections.abc import Mapping, Sequence
from typing import Any

from clinorm.datasets_builders.loading import load_corpus
from clinorm.model_cards.facts import merge_facts
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_composite import ClinormModel
from clinorm.modeling.modeling_ensemble import ClinormEnsemble
from clinorm.modeling.modeling_linker import Linker
from clinorm.modeling.weights_8bit import pack, unpack
from clinorm.runtime.loading import load_as, load_model, span_finder_of
from clinorm.training_scripts.train_tagger import card_scores


def build_ensemble(sources: Sequence[str], validation: Sequence[str], **settings: Any) -> ClinormEnsemble:
    members = [span_finder_of(load_model(source), source) for source in sources]
    ensemble = ClinormEnsemble.from_members(members, **settings)
    ensemble.config.card = {**merge_facts(map(_facts, members)), "results": _scores(ensemble, validation)}
    return ensemble


def build_composite(
    source: str | None, linker_sources: Mapping[str, str], bits: int | None, validation: Sequence[str]
) -> ClinormModel:
    base = load_model(source)
    tagger = span_finder_of(base, source)
    new = {label: load_as(Linker, "a linker", name) for label, name in linker_sources.items()}
    kept = {label: base.linker(label) for label in base.linker_labels} if isinstance(base, ClinormModel) else {}
    if not kept and not new:
        raise InputError(f"pass --linker LABEL=MODEL, for any of {', '.join(tagger.labels)}")
    model = ClinormModel.from_parts(tagger, kept | new)
    model.config.weight_bits = bits or max(part.config.weight_bits for part in (base, *new.values()))
    if model.config.weight_bits == 8:  # so that the card's scores are those of the weights as saved
        model.load_state_dict(unpack(pack(model.state_dict())))
    results = _scores(tagger, validation) or _facts(tagger).get("results", [])
    results += [{**item, "label": label} for label, linker in new.items() for item in _facts(linker).get("results", [])]
    results += [item for item in _facts(base).get("results", []) if item.get("label") in kept.keys() - new.keys()]
    own = {"results": results, "languages": _facts(tagger).get("languages", [])}  # notes must be in the tagger's
    model.config.card = merge_facts(map(_facts, (base, *new.values()))) | own
    return model


def _facts(model: Any) -> dict[str, Any]:
    return getattr(model.config, "card", {})


def _scores(model: Any, corpora: Sequence[str]) -> list[dict[str, Any]]:
    return card_scores(model, [load_corpus(source) for source in corpora])
