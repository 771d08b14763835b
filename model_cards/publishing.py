"""Publishing to the Hub. Every repo is built and checked before the first byte is sent."""

import logging
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml
from huggingface_hub import CommitOperationAdd, HfApi, get_token

from clinorm.formats.atomic import staged
from clinorm.formats.sources import one_file
from clinorm.model_cards import privacy
from clinorm.model_cards.code_repos import write_metric, write_space
from clinorm.model_cards.rendering import REPO_PLACEHOLDER
from clinorm.modeling.errors import InputError

log = logging.getLogger(__name__)


class Target(NamedTuple):
    source: str
    repo_id: str
    model: str | None = None  # the one that a Space runs


def read_targets(source: str, repo_id: str, model: str | None) -> list[Target]:
    """A manifest maps repo names to sources. Paths are relative to it, and `space:NAME` runs its repo NAME."""
    if not source.endswith((".yaml", ".yml")):
        return [Target(source, repo_id, model)]
    try:
        entries = yaml.load(one_file(source).read_text(), yaml.BaseLoader)
    except yaml.YAMLError:
        entries = None
    if not isinstance(entries, dict) or not all(isinstance(value, str) for value in entries.values()):
        raise InputError(f"{source}: a manifest has one `repo-name: source` on each line")
    targets = []
    for name, value in entries.items():
        kind, _, detail = value.partition(":")
        if kind == "space":
            targets.append(Target(kind, f"{repo_id}/{name}", f"{repo_id}/{detail}" if detail else model))
        else:
            is_named = kind in ("bundled", "metric")
            targets.append(Target(value if is_named else str(Path(source).parent / value), f"{repo_id}/{name}"))
    return targets


def publish_all(targets: Sequence[Target], public: bool, licensed_text: bool, dry_run: Path | None) -> None:
    if dry_run is None and not get_token():
        raise InputError("there is no Hub token: run `hf auth login`, or set HF_TOKEN")
    with tempfile.TemporaryDirectory() as scratch:
        repos = []
        for target in targets:
            if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", target.repo_id):
                raise InputError(f"{target.repo_id}: a repo id is OWNER/NAME")
            folder = Path(scratch, target.repo_id)
            repos.append((target.repo_id, _build(target, folder), folder))
            privacy.check_no_secrets(folder, target.source)
            if public and not licensed_text:
                privacy.check_no_licensed_text(folder, target.source)
        if dry_run is None:
            _upload(repos, public)
        else:
            with staged(dry_run) as draft:
                shutil.copytree(scratch, draft)
            log.info("Sent nothing. What would be sent is in %s", dry_run)


def _build(target: Target, folder: Path) -> str:
    """Write the repo, and return its type."""
    folder.mkdir(parents=True)
    repo_type = "space"
    if target.source == "space":
        write_space(target.model, folder)
    elif target.source.startswith("metric:"):
        write_metric(target.source.removeprefix("metric:"), folder)
    elif target.source == "bundled":
        from clinorm.modeling.pretrained import copy_code
        from clinorm.runtime.loading import BUNDLED

        repo_type = _copy(BUNDLED, folder)
        copy_code(folder)
    else:
        repo_type = _copy(Path(target.source), folder)
    card = folder / "README.md"
    card.write_text(card.read_text(encoding="utf-8").replace(REPO_PLACEHOLDER, target.repo_id), encoding="utf-8")
    return repo_type


def _copy(source: Path, folder: Path) -> str:
    if not (source / "README.md").is_file() or (source / "trainer_state.json").exists():
        raise InputError(f"{source}: not a finished model or dataset: it has no card, or is a Trainer checkpoint")
    card = (source / "README.md").read_text(encoding="utf-8")
    is_model = (source / "config.json").exists()
    left_out = []
    for path in sorted(filter(Path.is_file, source.rglob("*"))):
        name = PurePosixPath(path.relative_to(source).as_posix())
        if privacy.is_model_file(name) if is_model else privacy.is_dataset_file(name, card):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, folder / name)
        else:
            left_out.append(name)
    if not any(folder.rglob("model.safetensors" if is_model else "*.parquet")):
        raise InputError(f"{source}: has neither model.safetensors nor Parquet files that its card lists")
    if left_out:
        log.info("%s: left out %d files that are not part of it, such as %s", source, len(left_out), left_out[0])
    return "model" if is_model else "dataset"


def _upload(repos: Sequence[tuple[str, str, Path]], public: bool) -> None:
    api = HfApi()
    repo_id = repos[0][0]
    try:
        for repo_id, repo_type, _ in repos:
            # Creating a repo that exists leaves its visibility as it is.
            if api.repo_exists(repo_id, repo_type=repo_type):
                is_private = api.repo_info(repo_id, repo_type=repo_type).private
                if not is_private and not public:
                    raise InputError(f"{repo_id} exists and is public: pass --public, or choose another name")
                if is_private and public:
                    log.warning("%s exists and stays private: change that in its settings on the Hub.", repo_id)
        for repo_id, repo_type, folder in repos:
            sdk = ("gradio" if (folder / "app.py").exists() else "static") if repo_type == "space" else None
            api.create_repo(repo_id, repo_type=repo_type, private=not public, exist_ok=True, space_sdk=sdk)
            files = sorted(filter(Path.is_file, folder.rglob("*")))
            operations = [CommitOperationAdd(path.relative_to(folder).as_posix(), path) for path in files]
            api.create_commit(repo_id, operations, commit_message="Publish with clinorm", repo_type=repo_type)
            log.info("Published the %s %s", repo_type, repo_id)
    except InputError:
        raise
    except Exception as error:  # huggingface_hub lets through the errors of whichever HTTP library it uses
        if (response := getattr(error, "response", None)) is None:
            raise InputError(f"{repo_id}: could not reach the Hub at {api.endpoint}: {error}") from None
        reason = getattr(error, "server_message", None) or "check that the token may write there"
        raise InputError(f"{repo_id}: the Hub refused it ({response.status_code}): {reason}") from None
