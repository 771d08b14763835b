"""Saving and loading, shared by every model: weights, side files and the code that makes a folder a Hub repo."""

import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from transformers import PreTrainedModel
from transformers.utils.hub import cached_file

from .errors import InputError
from .hashing import stable_hash
from .weights_8bit import pack, unpack

ENTRY_MODULE = "modeling_clinorm"
_WEIGHTS = "model.safetensors"
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


def copy_code(folder: Path) -> None:
    for source in Path(__file__).parent.glob("[!_]*.py"):
        shutil.copyfile(source, folder / source.name)


class HasSideFile(nn.Module):
    """A module with state that is not a tensor. The file lies in a folder named after the module."""

    side_file: str

    def write_side_file(self, path: Path) -> None:
        raise NotImplementedError

    def read_side_file(self, path: Path) -> None:
        raise NotImplementedError


class ClinormPreTrainedModel(PreTrainedModel):
    pipeline_task: str
    pipeline_class_name: str
    auto_classes: tuple[str, ...] = ("AutoModel",)

    def _init_weights(self, module: nn.Module) -> None:
        """Modules initialise themselves, and loading refuses a checkpoint that leaves any weight out."""

    def eval(self) -> Self:
        self.train(False)
        return self

    def side_files(self) -> Iterator[tuple[str, HasSideFile]]:
        for name, module in self.named_modules():
            if isinstance(module, HasSideFile):
                yield f"{name}/{module.side_file}", module

    def fingerprint(self) -> str:
        """Changes with the weights, the config, or a linker's tables."""
        tensors = (tensor.cpu().flatten().view(torch.uint8) for tensor in self.state_dict().values())
        weights = [zlib.crc32(tensor.numpy().data) for tensor in tensors]
        tables = [getattr(module, name, None) for module in self.modules() for name in ("names", "popularity")]
        return str(stable_hash(repr((weights, tables, self.config.to_json_string()))))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:  # type: ignore[override]
        """Write a complete Hub repo, code included."""
        if kwargs.get("push_to_hub"):
            raise InputError("push_to_hub would leave files out: save the model, then run `clinorm publish`")
        folder = Path(save_directory)
        self.config.auto_map = {
            "AutoConfig": f"{ENTRY_MODULE}.{type(self.config).__name__}",
            **dict.fromkeys(self.auto_classes, f"{ENTRY_MODULE}.{type(self).__name__}"),
        }
        self.config.custom_pipelines = {
            self.pipeline_task: {"impl": f"{ENTRY_MODULE}.{self.pipeline_class_name}", "pt": ["AutoModel"]}
        }
        if self.config.weight_bits == 8:
            kwargs["state_dict"] = pack(kwargs.get("state_dict") or self.state_dict())
        super().save_pretrained(folder, **{**kwargs, "max_shard_size": "1000GB"})
        shutil.copymode(folder / "config.json", folder / _WEIGHTS)  # safetensors writes it for its owner alone
        for name, module in self.side_files():
            (folder / name).parent.mkdir(exist_ok=True)
            module.write_side_file(folder / name)
        copy_code(folder)

    def push_to_hub(self, *args: Any, **kwargs: Any) -> Any:
        raise InputError("push_to_hub skips clinorm's privacy checks: save the model, then run `clinorm publish`")

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """`save_pretrained` writes the code and the whole `auto_map` itself."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Load from a folder or a Hub id. Only safetensors are read, so nothing is ever unpickled."""
        source = str(pretrained_model_name_or_path)
        hub_options = {option: kwargs.pop(option) for option in _HUB_OPTIONS if kwargs.get(option) is not None}
        config = kwargs.pop("config", None) or cls.config_class.from_pretrained(source, **hub_options)  # type: ignore[union-attr]

        def fetch(name: str) -> Path:
            path = cached_file(source, name, _commit_hash=getattr(config, "_commit_hash", None), **hub_options)
            if path is None:
                raise InputError(f"{source}: the model is incomplete: {name} is missing")
            return Path(path)

        kwargs.setdefault("use_kernels", False)  # or transformers may download code for some layers
        wants_report = kwargs.pop("output_loading_info", False)
        try:
            state = unpack(load_file(fetch(_WEIGHTS)))
        except SafetensorError:
            raise InputError(f"{source}: {_WEIGHTS} is damaged, or was not copied whole") from None
        loaded: Any = super().from_pretrained(
            None, *args, config=config, state_dict=state, output_loading_info=True, **kwargs
        )
        model, report = loaded
        if report["missing_keys"]:
            raise InputError(f"{source}: the model is incomplete: it has no weights for {min(report['missing_keys'])}")
        for name, module in model.side_files():
            module.read_side_file(fetch(name))
        return loaded if wants_report else model  # type: ignore[no-any-return]
