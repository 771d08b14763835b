"""Cards from the templates, and from the facts that a run recorded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clinorm.datasets_builders.loading import PRIVATE_DATA
from clinorm.model_cards.facts import merge_facts
from clinorm.modeling.assertion import ASSERTION_LABELS

TEMPLATES = Path(__file__).parent / "templates"
REPO_PLACEHOLDER = "path/to/this/folder"  # `clinorm publish` puts the repo's id in its place

_KINDS = {  # template, pipeline tag, title
    "clinorm": ("composite", "token-classification", "Clinical entity recogniser and linker"),
    "clinorm-tagger": ("tagger", "token-classification", "Clinical entity tagger"),
    "clinorm-ensemble": ("tagger", "token-classification", "Ensemble of clinical entity taggers"),
    "clinorm-sapxlmr": ("encoder", "feature-extraction", "Self-aligned clinical term encoder"),
    "clinorm-wnt-softmax": ("linker", "text-classification", "WNT-softmax concept linker"),
    "clinorm-bi-encoder": ("linker", "text-classification", "Nearest-term concept linker"),
}
_LANGUAGE_MODEL = ("language_model", "fill-mask", "Language model adapted to clinical notes")


def render(template: str, **values: Any) -> str:
    loader = FileSystemLoader(TEMPLATES)
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return environment.get_template(f"{template}.jinja").render(repo=REPO_PLACEHOLDER, **values)


def write_card(folder: Path, template: str, metadata: Mapping[str, Any], **values: Any) -> None:
    header = yaml.safe_dump(
        {key: value for key, value in metadata.items() if value}, sort_keys=False, allow_unicode=True
    )
    body = render(f"{template}.md", metadata=metadata, **values)
    (folder / "README.md").write_text(f"---\n{header}---\n\n{body}", encoding="utf-8")


def license_of(credits: Sequence[Mapping[str, str]], has_private_data: bool) -> str:
    """Share-alike data binds whatever is made from it. Only the owner of private data can license that."""
    licenses = {credit["license"] for credit in credits}
    if not has_private_data and any("BY-SA" in name for name in licenses):
        return "cc-by-sa-4.0"
    return "cc-by-4.0" if not has_private_data and licenses == {"CC BY 4.0"} else "other"


def write_model_card(config: Any, folder: Path) -> None:
    template, pipeline_tag, title = _KINDS.get(config.model_type, _LANGUAGE_MODEL)
    facts = {**getattr(config, "card", {}), **merge_facts([getattr(config, "card", {})])}
    names = list(dict.fromkeys(name.partition(":")[0] for name in facts["datasets"]))
    results = [
        {
            "task": {"type": item["task"]},
            "dataset": {"name": item["dataset"], "type": item["dataset"].partition(":")[0].replace(" ", "-")},
            "metrics": [{"type": name, "value": value} for name, value in item["metrics"].items()],
        }
        for item in facts["results"]
    ]
    metadata = {
        "language": facts["languages"],
        "license": license_of(facts["credits"], PRIVATE_DATA in names),
        "library_name": "transformers",
        "pipeline_tag": pipeline_tag,
        "tags": ["clinorm", "medical"],
        "base_model": facts["base_model"],
        "datasets": [name for name in names if name != PRIVATE_DATA],
        "model-index": results and [{"name": title, "results": results}],
    }
    settings = config.to_dict()
    labels = _labels(settings.get("tagger", settings))
    write_card(
        folder,
        template,
        metadata,
        title=title,
        config=settings,
        facts=facts,
        labels=sorted(labels - ASSERTION_LABELS or labels),
        asserts=bool(labels & ASSERTION_LABELS and labels - ASSERTION_LABELS),
        has_private_data=PRIVATE_DATA in names,
    )


def _labels(tagger: Mapping[str, Any]) -> set[str]:
    own = {label for group in tagger.get("label_groups", []) for label in group} - set(
        tagger.get("auxiliary_labels", [])
    )
    return own.union(*map(_labels, tagger.get("members", [])))
