"""The end of every run: the finished Hub repo, with its card."""

import logging
import os
from pathlib import Path
from typing import Any

from clinorm.formats.atomic import staged
from clinorm.model_cards.facts import learned_results
from clinorm.model_cards.rendering import write_model_card

log = logging.getLogger(__name__)


def finish(model: Any, output_dir: Path, *companions: Any) -> None:
    """`companions`, such as a tokenizer, are saved into the same folder."""
    if int(os.environ.get("RANK", "0")):
        return
    for result in learned_results(model.config.card):
        model.config.card["results"].remove(result)
        log.warning("No score is given for %s: this model, or one that it came from, learned it.", result["dataset"])
    with staged(output_dir) as draft:
        for part in (model, *companions):
            part.save_pretrained(draft)
        write_model_card(model.config, draft)
    for result in model.config.card["results"]:
        log.info("%s: %s", result["dataset"], ", ".join(f"{key} {value}" for key, value in result["metrics"].items()))
    log.info("Saved %s", output_dir)
