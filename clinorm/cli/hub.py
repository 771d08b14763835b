"""`clinorm publish` and `clinorm demo`."""

from pathlib import Path
from typing import Annotated

import typer

from clinorm.cli import common

_SOURCE = "A model or dataset folder, `bundled`, `space`, `metric:NAME`, or a YAML manifest of several."


def publish(
    source: Annotated[str, typer.Argument(help=_SOURCE)],
    repo_id: Annotated[str, typer.Argument(help="OWNER/NAME or, for a manifest, OWNER.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it. By default it is private.")] = False,
    licensed_text: Annotated[
        bool, typer.Option("--allow-licensed-text", help="Your licence lets you publish SNOMED CT or UMLS terms.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="The Hub model that a Space runs. By default the bundled one.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write what would be sent, and send nothing.")] = False,
    output: Annotated[Path, typer.Option(help="Where --dry-run writes.")] = Path("dry-run"),
) -> None:
    """Upload to the Hugging Face Hub, in one commit a repo."""
    from clinorm.model_cards.publishing import publish_all, read_targets

    publish_all(read_targets(source, repo_id, model), public, licensed_text, output if dry_run else None)


def demo(
    model: common.Model = None,
    terminology: common.Terminology = None,
    port: Annotated[int | None, typer.Option(help="By default the first free one from 7860.")] = None,
) -> None:
    """Try a model in the browser. It serves this machine alone, and stores no note."""
    import clinorm
    from clinorm.model_cards.demo import launch

    common.quiet_transformers()
    launch(clinorm.load(model, terminology=terminology), "127.0.0.1", port)
