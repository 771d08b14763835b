"""What the tagger asks of a word encoder."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from .batching import CPU_BATCH_TOKENS


class WordEncoder(nn.Module):
    """`forward` takes `featurize`'s output and gives (sentences, words, tags) scores."""

    cpu_batch = CPU_BATCH_TOKENS
    runtime: Callable[..., Tensor] | None = None  # a faster stand-in for `forward`, at inference

    def featurize(self, sentences: Sequence[Sequence[str]]) -> dict[str, Tensor]:
        raise NotImplementedError

    def cost(self, words: Sequence[str]) -> int:
        """The positions that a sentence takes in a batch."""
        return len(words)

    def infer(self, batches: Sequence[dict[str, Tensor]], device: torch.device) -> Iterator[Tensor]:
        run = self.runtime or self
        return (run(**{name: value.to(device) for name, value in batch.items()}) for batch in batches)
