"""auto_avsr and CNVSRC lip readers, and ESPnet's language models, as a bundle."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.lips.decoders import LanguageModel
from transmodal.lips.front import front_sizes, published_front
from transmodal.lips.network import LipNetwork
from transmodal.lips.parts import Description
from transmodal.lips.settings import LanguageModelShape, ReaderShape, SearchSettings
from transmodal.pickles import read_checkpoint
from transmodal.tokens import Tokens

State = dict[str, Tensor]
Renamings = Sequence[tuple[str, str]]

_MAX_FRAMES = 600
_HEAD_WIDTH = 64  # Of the published language models, whose weights do not tell it.
_BLOCKS = (
    (r"^(decoders|encoders)\.", "blocks."),
    (r"^after_norm", "norm"),
    (r"self_attn\.linear_", "self_"),
    (r"src_attn\.linear_", "cross_"),
    (r"feed_forward\.w_1", "feed_in"),
    (r"feed_forward\.w_2", "feed_out"),
    (r"norm1", "self_norm"),
)


def below(weights: Mapping[str, Tensor], prefix: str, renamings: Renamings = ()) -> State:
    """The weights whose names start with `prefix`, without it, and renamed by patterns."""
    state = {}
    for name in (each for each in weights if each.startswith(prefix)):
        ours = name.removeprefix(prefix)
        for pattern, replacement in renamings:
            ours = re.sub(pattern, replacement, ours)
        state[ours] = weights[name]
    return state


def with_joined_attention(state: State) -> State:
    """Our blocks hold `self_{q,k,v}` as one matrix, and `cross_{k,v}` as another."""
    for first, joined in (("self_q.", "self_qkv."), ("cross_k.", "cross_kv.")):
        stem, letters = joined.rstrip(".").split("_")
        for name in [each for each in state if first in each]:
            parts = [state.pop(name.replace(first, f"{stem}_{letter}.")) for letter in letters]
            state[name.replace(first, joined)] = torch.cat(parts)
    return state


def count_layers(state: Mapping[str, Tensor], prefix: str) -> int:
    return len({name.partition(".")[0] for name in below(state, prefix)})


@contextmanager
def expecting(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: not {kind}: it has no {error}") from error
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{path}: not {kind} ({str(error).splitlines()[0]})") from error


def decoder_state(weights: Mapping[str, Tensor], prefix: str = "") -> State:
    """Ours, from that of ESPnet's `TransformerDecoder`."""
    own = [("norm2", "cross_norm"), ("norm3", "feed_norm"), (r"^embed\.0", "embedding")]
    return with_joined_attention(
        below(weights, prefix, [*_BLOCKS, *own, ("output_layer", "output")])
    )


def language_model_state(weights: Mapping[str, Tensor]) -> State:
    """Ours, from that of ESPnet's `TransformerLM`."""
    own = [("norm2", "feed_norm"), (r"^embed\.1", "embedding.2"), (r"^embed\.0", "embedding.1")]
    state = with_joined_attention(below(weights, "encoder.", [*_BLOCKS, *own]))
    ends = {f"output.{kind}": weights[f"decoder.{kind}"] for kind in ("weight", "bias")}
    return state | ends | {"embedding.0.weight": weights["embed.weight"]}


def _read_weights(path: Path) -> State:
    """A flat state dictionary, or Lightning's."""
    stored = read_checkpoint(path)
    weights = stored.get("state_dict", stored)
    return {
        re.sub(r"^(module\.)?(model\.|lm\.|predictor\.)?", "", str(name)): each
        for name, each in weights.items()
        if isinstance(each, Tensor)
    }


def _reader(path: Path, tokens: Tokens, units: Path) -> LipNetwork:
    weights = _read_weights(path)
    with expecting(path, "a lip reader of auto_avsr or CNVSRC"):
        is_current = "proj_encoder.weight" in weights
        front = published_front(weights, "frontend." if is_current else "encoder.frontend.")
        encoder = below(weights, "encoder.", [("pointwise_cov", "pointwise_conv")])
        encoder = {name: each for name, each in encoder.items() if not name.startswith("frontend.")}
        encoder |= below(weights, "proj_encoder.", [("^", "embed.0.")])
        decoder, first = decoder_state(weights, "decoder."), below(encoder, "encoders.0.")
        hidden, width = first["feed_forward.w_1.weight"].shape
        shape = ReaderShape(
            width=width,
            heads=len(first["self_attn.pos_bias_u"]),
            hidden=hidden,
            encoder_layers=count_layers(encoder, "encoders."),
            kernel=first["conv_module.depthwise_conv.weight"].shape[2],
            decoder_layers=count_layers(decoder, "blocks."),
            **front_sizes(front),
        )
        outputs = len(weights["ctc.ctc_lo.bias"])
    if outputs != len(tokens):
        raise InputError(f"{units}: makes {len(tokens)} tokens, but {path} writes {outputs}")
    network = LipNetwork(shape, outputs)
    fill(network.front, front, path)
    fill(network.encoder, encoder, path)
    fill(network.characters.decoder, decoder, path)
    fill(network.characters.ctc, below(weights, "ctc.ctc_lo."), path)
    return network


def _language_model(path: Path, tokens: Tokens) -> tuple[LanguageModelShape, State]:
    with expecting(path, "a Transformer language model of ESPnet"):
        state = language_model_state(_read_weights(path))
        hidden, width = state["blocks.0.feed_in.weight"].shape
        embedding, layers = state["embedding.0.weight"].shape[1], count_layers(state, "blocks.")
        shape = LanguageModelShape(
            width, max(1, width // _HEAD_WIDTH), hidden, 0, embedding, layers
        )
    fill(LanguageModel(shape, len(tokens)), state, path)
    return shape, state


def import_lip_reader(
    checkpoint: Path,
    units: Path,
    folder: Path,
    language: str | None = None,
    language_model: Path | None = None,
) -> Path:
    """By default the language is Mandarin if most units are Chinese characters, else English."""
    if folder.exists():
        raise InputError(f"{folder}: already exists")
    tokens = Tokens.read_units(units)
    chinese = sum(bool(re.search("[\u3400-\u9fff]", each)) for each in tokens.symbols)
    language = language or ("zh" if 2 * chinese > len(tokens.symbols) else "en")
    network = _reader(checkpoint, tokens, units)
    shape, modelling = _language_model(language_model, tokens) if language_model else (None, {})
    search = SearchSettings(ctc_weight=0.3 if language == "zh" else 0.1)  # As each was published.
    description = Description(language, _MAX_FRAMES, search, network.shape, shape, tokens.symbols)
    description.save(folder, network.state_dict(), modelling)
    return folder
