"""What the tasks' datasets share: batches of similar length, drawn afresh each epoch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data import FairseqDataset
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from transmodal.units.sequences import Integers


def padded(rows: Sequence[object], value: int = 0) -> Tensor:
    return pad_sequence(
        [torch.as_tensor(row) for row in rows], batch_first=True, padding_value=value
    )


class ShuffledBySize(FairseqDataset):
    def __init__(self, sizes: Sequence[int], groups: Sequence[int], seed: int | None) -> None:
        """Batches keep `groups` apart where they can. With no `seed` the order is fixed."""
        self.sizes, self._groups = np.array(sizes, np.int64), np.array(groups, np.int64)
        self._seed, self.epoch = seed, 1

    def __len__(self) -> int:
        return len(self.sizes)

    def num_tokens(self, index: int) -> int:
        return int(self.sizes[index])

    size = num_tokens

    def batch_by_size(self, indices: Integers, **limits: Any) -> Any:
        """fairseq would drop a last batch that is no multiple of 8, even when it generates."""
        return super().batch_by_size(indices, **limits | {"required_batch_size_multiple": 1})

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return self._seed is None

    def ordered_indices(self) -> Integers:
        blur = (
            0.0
            if self._seed is None
            else np.random.default_rng([self._seed, self.epoch]).normal(0, 0.1, len(self))
        )
        return np.asarray(np.lexsort([np.log(self.sizes) + blur, self._groups]))


class Collated(ShuffledBySize):
    """Builds whole batches of inputs from their items, with a generator for what is random."""

    def __init__(
        self,
        sizes: Sequence[int],
        collate: Callable[[list[int], np.random.Generator], dict[str, Tensor]],
        seed: int | None,
    ) -> None:
        super().__init__(sizes, [0] * len(sizes), seed)
        self._collate = collate

    def __getitem__(self, index: int) -> int:
        return int(index)

    def collater(self, items: list[int]) -> dict[str, Any]:
        if not items:
            return {}
        moment = [] if self._seed is None else [self._seed, self.epoch]
        inputs = self._collate(items, np.random.default_rng([items[0], *moment]))
        count = int(self.sizes[items].sum())
        return {"id": torch.tensor(items), "ntokens": count, "net_input": inputs}
