"""The Trainer that every model family uses: batches planned an epoch at a time, and the family's own scores."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from transformers import Trainer, TrainingArguments

from clinorm.training_scripts.cpu_speedups import cpu_speedups


class PlannedBatches(Dataset[Any]):
    """Item `i` is the epoch's `i`th batch. A plan depends only on the seed and the epoch, so a run resumes exactly."""

    def __init__(self, plan: Callable[[np.random.Generator], Sequence[Any]], seed: int) -> None:
        self._plan, self._seed, self._epoch = plan, seed, -1
        self.set_epoch(0)
        self._length = len(self._batches)

    def set_epoch(self, epoch: int) -> None:
        if epoch > self._epoch:
            self._batches = self._plan(np.random.default_rng([self._seed, epoch]))
            self._epoch = epoch

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Any:
        return self._batches[index % len(self._batches)]  # plans differ in length by a batch or two


@dataclass
class Optimization:
    """`head` names the parameters that are new, and so learn at `head_learning_rate`."""

    radam: bool = False
    head: Collection[str] = ()
    head_learning_rate: float | None = None


class PlannedTrainer(Trainer):
    model: nn.Module

    def __init__(
        self,
        model: nn.Module,
        args: TrainingArguments,
        batches: PlannedBatches,
        collate: Callable[[Any], dict[str, Any]],
        score: Callable[[], dict[str, float]] | None = None,
        optimization: Optimization | None = None,
    ) -> None:
        super().__init__(model, args, train_dataset=batches, eval_dataset=batches if score else None)
        self.model_accepts_loss_kwargs = False
        self._batches, self._collate, self._score = batches, collate, score
        self._optimization = optimization or Optimization()

    def fit(self) -> None:
        with cpu_speedups(self.model, self.args):
            self.train(resume_from_checkpoint=self.args.resume_from_checkpoint)
        self.model = self.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False).eval()

    def get_train_dataloader(self) -> DataLoader[Any]:
        loader = DataLoader(self._batches, batch_size=1, collate_fn=lambda items: self._collate(items[0]))
        return self.accelerator.prepare(loader)  # type: ignore[no-any-return]

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        settings = self._optimization
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in (model or self.model).named_parameters():
            if parameter.requires_grad:
                is_head = any(part in name for part in settings.head)
                rate = (settings.head_learning_rate if is_head else None) or self.args.learning_rate
                groups.setdefault((rate, self.args.weight_decay * (parameter.dim() > 1)), []).append(parameter)
        kind, options = self.get_optimizer_cls_and_kwargs(self.args)
        if settings.radam:
            kind, options = torch.optim.RAdam, {"decoupled_weight_decay": True, "foreach": True}
        specs = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
        self.optimizer = kind(specs, **options)
        return self.optimizer  # type: ignore[no-any-return]

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        self.model.eval()
        with self.accelerator.autocast():
            metrics = {f"eval_{name}": value for name, value in self._score().items()} if self._score else {}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics


def enough_epochs(usual: int, batches: int, steps: int = 400) -> int:
    """More than the usual number when the data is so small that those would be only a few steps."""
    return min(max(usual, math.ceil(steps / batches)), 60)
