"""The one Transformer block, and the key/value cache that decodes with it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

# Takes queries, keys and values as [batch, heads, time, head width].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Memory(NamedTuple):
    """Encoder states, projected once for one block's cross-attention."""

    keys: Tensor
    values: Tensor
    mask: Tensor

    def __call__(self, queries: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(queries, *self)


Recall = Memory | Callable[[Tensor], Tensor]  # Either answers queries.


def dropped(x: Tensor, share: float) -> Tensor:
    """Dropout. On a CPU it is twice as fast as PyTorch's, as one draw serves four values."""
    if not share or not x.is_cpu:
        return functional.dropout(x, share)
    bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    is_kept = bits.view(torch.int16)[: x.numel()].view(x.shape) >= int((share - 0.5) * 2**16)
    return x * is_kept.to(x.dtype).div_(1 - share)


def sinusoids(start: int, count: int, width: int, device: torch.device) -> Tensor:
    rates = torch.exp(torch.arange(width // 2, device=device) * (-math.log(1e4) / (width // 2 - 1)))
    angles = torch.arange(start, start + count, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def attend_all(valid: Tensor) -> Attend:
    """Attention over every position that `valid` [batch, time] marks."""
    mask = valid[:, None, None]
    return lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, mask)


def attend_past(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def attend_packed(
    lengths: list[int], key_lengths: list[int] | None = None, causal: bool = False
) -> Attend:
    """Attention within each of several sequences laid end to end, which need no padding."""

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = (each.split(key_lengths or lengths, dim=2) for each in (k, v))
        heard = [
            functional.scaled_dot_product_attention(*each, is_causal=causal).transpose(1, 2)
            for each in zip(q.split(lengths, dim=2), keys, values, strict=True)
        ]
        return torch.cat(heard, dim=1).transpose(1, 2)

    return attend


class Batch:
    """Lays right-padded sequences out for the blocks.

    A CPU pays for each padded step, so there they are packed. A GPU pays more for each call.
    """

    PACKED_ON = "cpu"

    def __init__(self, valid: Tensor) -> None:
        self._valid, self._places = valid, None
        self.attend_all: Attend = attend_all(valid)
        self.attend_past: Attend = attend_past
        if valid.device.type == self.PACKED_ON:
            self._lengths, self._places = valid.sum(dim=1).tolist(), valid.flatten().nonzero()[:, 0]
            self.attend_all = attend_packed(self._lengths)
            self.attend_past = attend_packed(self._lengths, causal=True)

    def pack(self, x: Tensor) -> Tensor:
        return x if self._places is None else x.flatten(0, 1).index_select(0, self._places)[None]

    def unpack(self, x: Tensor) -> Tensor:
        if self._places is None:
            return x
        padded = x.new_zeros(self._valid.numel(), x.shape[2]).index_copy_(0, self._places, x[0])
        return padded.view(*self._valid.shape, -1)

    def memory(self, block: Block, states: Tensor, source: Batch) -> Recall:
        """What `block` attends to: `states`, as `source` packed them."""
        if self._places is None:
            return block.remember(states, source._valid)
        keys, values = block.split(block.cross_kv(states), 2)
        return lambda queries: attend_packed(self._lengths, source._lengths)(queries, keys, values)


class Block(nn.Module):
    """Self-attention, cross-attention if `crosses`, then a feed-forward layer."""

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int,
        dropout: float = 0.0,
        crosses: bool = False,
        activation: Callable[[Tensor], Tensor] = torch.relu,
        post_norm: bool = False,
    ) -> None:
        super().__init__()
        self.heads, self.dropout, self.activation = heads, dropout, activation
        self.post_norm = post_norm
        self.self_norm = nn.LayerNorm(width)
        self.self_qkv = nn.Linear(width, 3 * width)
        self.self_out = nn.Linear(width, width)
        if crosses:
            self.cross_norm = nn.LayerNorm(width)
            self.cross_q = nn.Linear(width, width)
            self.cross_kv = nn.Linear(width, 2 * width)
            self.cross_out = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_in = nn.Linear(width, hidden)
        self.feed_out = nn.Linear(hidden, width)

    def remember(self, states: Tensor, valid: Tensor) -> Memory:
        keys, values = self.split(self.cross_kv(states), 2).contiguous()
        mask = keys.new_zeros(valid.shape).masked_fill(~valid, -math.inf)
        return Memory(keys, values, mask[:, None, None])

    def forward(self, x: Tensor, attend: Attend, memory: Recall | None = None) -> Tensor:
        heard = attend(*self.split(self.self_qkv(self._read(x, self.self_norm)), 3).unbind())
        x = self._add(x, self.self_out(heard.transpose(1, 2).flatten(2)), self.self_norm)
        if memory is not None:
            queries = self.split(self.cross_q(self._read(x, self.cross_norm)), 1).squeeze(0)
            heard = memory(queries)
            x = self._add(x, self.cross_out(heard.transpose(1, 2).flatten(2)), self.cross_norm)
        hidden = self.activation(self.feed_in(self._read(x, self.feed_norm)))
        return self._add(x, self.feed_out(hidden), self.feed_norm)

    def _read(self, x: Tensor, norm: Callable[[Tensor], Tensor]) -> Tensor:
        return x if self.post_norm else norm(x)

    def split(self, x: Tensor, parts: int) -> Tensor:
        return x.view(*x.shape[:2], parts, self.heads, -1).permute(2, 0, 3, 1, 4)

    def _add(self, x: Tensor, change: Tensor, norm: Callable[[Tensor], Tensor]) -> Tensor:
        x = x + (dropped(change, self.dropout) if self.training else change)
        return norm(x) if self.post_norm else x


class BeamCache:
    """Keys and values of all the beams of each sentence, stored once as a tree.

    Beams share nearly all their past. So each step appends one slot per beam, and a mask tells
    each beam which slots are its ancestors: choosing new beams copies the mask, never the keys.
    """

    _STEPS_BETWEEN_SWEEPS = 12

    def __init__(self, layers: int, beam: int, like: Tensor) -> None:
        batch, heads, _, head_width = like.shape
        self._beam, self._used = beam, 0
        self._slots = like.new_empty(layers, 2, batch, heads, 0, head_width)
        self._mask = like.new_empty(batch, beam, 0)

    def begin_step(self) -> list[Attend]:
        """Give each beam a new slot, and return each layer's attention."""
        if self._used == self._mask.shape[2]:
            self._sweep()
        start, self._used = self._used, self._used + self._beam
        self._mask[:, :, start : self._used].diagonal(dim1=1, dim2=2).zero_()
        mask = self._mask[:, None, :, : self._used]

        def attend_in(keys: Tensor, values: Tensor) -> Attend:
            def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
                keys[:, :, start:], values[:, :, start:] = k, v
                return functional.scaled_dot_product_attention(q, keys, values, mask)

            return attend

        return [attend_in(*layer) for layer in self._slots[..., : self._used, :]]

    def follow(self, parents: Tensor) -> None:
        """Let each beam continue the one that `parents` [batch, beam] names."""
        self._mask = self._mask.gather(1, parents[:, :, None].expand_as(self._mask))

    def keep(self, sentences: Tensor) -> None:
        self._slots, self._mask = self._slots[:, :, sentences], self._mask[sentences]

    def _sweep(self) -> None:
        """Drop the slots that no beam descends from, and make room for more steps."""
        alive = (self._mask == 0).any(dim=1)
        self._used = int(alive.sum(dim=1).max())
        order = (~alive).to(torch.uint8).argsort(dim=1, stable=True)[:, : self._used]
        room = self._STEPS_BETWEEN_SWEEPS * self._beam
        slots = self._slots.new_empty(
            *self._slots.shape[:4], self._used + room, self._slots.shape[5]
        )
        for sentence, kept in enumerate(order):
            slots[:, :, sentence, :, : self._used] = self._slots[:, :, sentence].index_select(
                3, kept
            )
        mask = self._mask.gather(2, order[:, None].expand(-1, self._beam, -1))
        self._slots, self._mask = slots, functional.pad(mask, (0, room), value=-math.inf)
