"""A fairseq unit Transformer, in Ko_utut's layout or UTUT's."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.pickles import fairseq_options, read_checkpoint
from transmodal.speech.pairs import language_code
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import FIRST_UNIT, UNKNOWN, Vocabulary

_LAYER_NAMES = {
    "self_norm": ["self_attn_layer_norm"],
    "self_qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "self_out": ["self_attn.out_proj"],
    "cross_norm": ["encoder_attn_layer_norm"],
    "cross_q": ["encoder_attn.q_proj"],
    "cross_kv": ["encoder_attn.k_proj", "encoder_attn.v_proj"],
    "cross_out": ["encoder_attn.out_proj"],
    "feed_norm": ["final_layer_norm"],
    "feed_in": ["fc1"],
    "feed_out": ["fc2"],
}
_OTHER_NAMES = {
    "source_embedding": "encoder.embed_tokens",
    "target_embedding": "decoder.embed_tokens",
    "encoder_norm": "encoder.layer_norm",
    "decoder_norm": "decoder.layer_norm",
    "output": "decoder.output_projection",
}
_NOT_WEIGHTS = (".version", "._float_tensor")
_NEVER_WRITTEN = -20.0  # A logit, but one that fine-tuning can still raise.


def fairseq_names(name: str) -> list[str]:
    """The weights of fairseq's Transformer that, joined, make the one of ours called `name`."""
    *path, kind = name.split(".")
    if len(path) == 1:
        return [f"{_OTHER_NAMES[path[0]]}.{kind}"]
    side, layer, part = path
    return [f"{side}.layers.{layer}.{theirs}.{kind}" for theirs in _LAYER_NAMES[part]]


class ForeignTranslator:
    def __init__(
        self, path: Path, dictionary: Path | None, languages: Sequence[str] | None
    ) -> None:
        self._path, stored = path, read_checkpoint(path)
        self._weights, self._options = stored.get("model", {}), fairseq_options(stored, "model")
        if "decoder.embed_tokens.weight" not in self._weights:
            raise InputError(f"{path}: not a fairseq Transformer checkpoint")
        self._count = len(self._weights["decoder.embed_tokens.weight"]) - FIRST_UNIT
        lines = read_text(dictionary).splitlines() if dictionary else []
        symbols = [line.split()[0] for line in lines if line.strip()]
        tags = [found[1] for each in symbols if (found := re.fullmatch(r"<([a-z]{2,3})>", each))]
        names = languages or fairseq_options(stored, "task").get("langs", "").split(",")
        self.layout: Literal["ko_utut", "utut"] = "ko_utut" if tags else "utut"
        if not tags:
            if not (tags := list(filter(None, names))):
                raise InputError(
                    f"{path}: names no languages; give the --dictionary with its tags (Ko_utut), "
                    "or --languages in the order of training (UTUT)"
                )
            symbols = symbols or list(map(str, range(self._count - len(tags) - 1)))
            symbols += [*(f"<{tag}>" for tag in tags), "<mask>"]
        if len(symbols) != self._count:
            raise InputError(
                f"{dictionary}: gives {len(symbols)} symbols, but {path} has {self._count}"
            )
        self.languages = tuple(map(language_code, tags))
        renamed = {f"<{tag}>": f"[{language_code(tag)}]" for tag in tags}
        self._places = {renamed.get(s, s): place for place, s in enumerate(symbols, FIRST_UNIT)}

    def converted(self, vocabulary: Vocabulary) -> Translator:
        count = 1 + max((int(each) for each in self._places if each.isdecimal()), default=-1)
        if count > vocabulary.kind.count or (
            self.layout == "utut" and count != vocabulary.kind.count
        ):
            raise InputError(
                f"{self._path}: has {count} units, but k-means {vocabulary.kind.count}"
            )
        try:
            network = Translator(self._shape(), vocabulary)
            weights = dict(self._renamed(network))
        except (KeyError, ValueError) as error:
            raise InputError(f"{self._path}: not a plain unit Transformer ({error})") from error
        fill(network, weights, self._path)
        return network

    def _shape(self) -> TranslatorShape:
        options = self._options

        def both(name: str, default: object = None) -> int:
            value = options.get(f"encoder_{name}", default)
            if value is None or value != options.get(f"decoder_{name}", default):
                raise ValueError(f"the encoder and decoder must share a {name}")
            return int(value)

        activation = options.get("activation_fn", "relu")
        if activation not in ("relu", "gelu") or options.get("no_token_positional_embeddings"):
            raise ValueError("it needs relu or gelu, and sinusoidal positions")
        return TranslatorShape(
            both("embed_dim"),
            both("attention_heads"),
            both("ffn_embed_dim"),
            options["encoder_layers"],
            options["decoder_layers"],
            post_norm=not both("normalize_before", False),
            gelu=activation == "gelu",
        )

    def _renamed(self, network: Translator) -> Iterator[tuple[str, Tensor]]:
        left = {n: w.float() for n, w in self._weights.items() if not n.endswith(_NOT_WEIGHTS)}
        tied = left.pop("decoder.embed_out", left["decoder.embed_tokens.weight"])
        left.setdefault("decoder.output_projection.weight", tied)
        symbols = network.vocabulary.symbols()
        rows = torch.tensor([*range(FIRST_UNIT), *(self._places.get(s, -1) for s in symbols)])
        absent = rows < 0  # A dictionary lists only the units that its corpus had.
        scale = 1 if self._options.get("no_scale_embedding") else network.shape.width**0.5
        yield "output.bias", absent * _NEVER_WRITTEN
        for name in network.state_dict().keys() - {"output.bias"}:
            weight = torch.cat([left.pop(theirs) for theirs in fairseq_names(name)])
            if name == "output.weight":
                weight = weight[rows] * ~absent[:, None]
            elif name.endswith("embedding.weight"):
                if len(weight) != self._count + FIRST_UNIT:
                    raise ValueError("the two sides must share a dictionary")
                weight = scale * weight[rows.masked_fill(absent, UNKNOWN)]
            yield name, weight
        if left:
            raise ValueError(f"it has {min(left)}")
