"""What a run records in its config for its card. Names of local files are never among these."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from clinorm.datasets_builders.loading import Data, DataName


def result(task: str, dataset: str, metrics: Mapping[str, float]) -> dict[str, Any]:
    return {"task": task, "dataset": dataset, "metrics": {name: round(value, 4) for name, value in metrics.items()}}


def card_facts(
    inherited: Mapping[str, Any], sources: Iterable[Data[Any]], results: Iterable[dict[str, Any]] = ()
) -> dict[str, Any]:
    """A model owes credit to the data of the models that it was made from, but does not share their results."""
    sources = list(sources)
    own = {
        "datasets": [source.name for source in sources],
        "credits": [asdict(credit) for source in sources for credit in source.credits],
        "languages": sorted({language for source in sources for language in source.languages}),
    }
    return {**merge_facts([inherited, own]), "results": list(results)}


def learned_results(facts: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The tagging results on a named split that the model, or one that it was made from, has trained on."""

    def splits(dataset: str) -> set[tuple[str, str]]:
        parsed = DataName.parse(dataset)
        return {(parsed.name, split) for split in parsed.splits}

    learned = {split for dataset in facts["datasets"] for split in splits(dataset)}
    tagging = (item for item in facts["results"] if item["task"] == "token-classification")
    return [item for item in tagging if splits(item["dataset"]) & learned]


def merge_facts(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    merged: dict[str, list[Any]] = {key: [] for key in ("base_model", "datasets", "credits", "languages", "results")}
    for part in parts:
        for key, values in merged.items():
            for value in part.get(key, []):
                if value not in values:
                    values.append(value)
    return merged
