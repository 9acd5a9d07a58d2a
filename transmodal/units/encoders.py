"""Encoders that turn 16 kHz speech into 50 feature frames a second."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal import hub
from transmodal.bundle import load_tensors, save_tensors
from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.nn.blank import Blank
from transmodal.nn.packed import pack
from transmodal.nn.spectra import cepstra, mel_power
from transmodal.nn.transformer import Block, attend_packed
from transmodal.nn.wav2vec import speed_up
from transmodal.pauses import FRAME
from transmodal.runtime import on_each_core


class Encoder(Protocol):
    """Registered in `transmodal.encoders` and built as `cls(model, layer)`; layers count from 1."""

    def encode(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        """Features [frames, width] of each waveform, whatever else is in the batch."""

    def save(self, folder: Path) -> None:
        """Write what `cls(str(folder), layer)` needs to give the same features."""

    def to(self, device: torch.device, /) -> Any: ...


def _require_layer(model: str, layer: int, layers: int) -> None:
    if not 1 <= layer <= layers:
        raise InputError(f"{model}: has layers 1 to {layers}, so there is no layer {layer}")


class MfccEncoder(nn.Module):
    """13 cepstra with their first and second differences. It has no model and no layers."""

    def __init__(self, model: str = "", layer: int = 0) -> None:
        super().__init__()

    def encode(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        return [self._features(samples) for samples in waveforms]

    def _features(self, samples: Tensor) -> Tensor:
        level = cepstra(samples, 13)
        (slope,) = torch.gradient(level, dim=1)
        (curvature,) = torch.gradient(slope, dim=1)
        return functional.avg_pool1d(torch.cat([level, slope, curvature]), 2).T

    def save(self, folder: Path) -> None:
        folder.mkdir()


class WhisperEncoder(nn.Module):
    """Whisper's encoder, run on the speech alone instead of on 30 s of padding."""

    _PREFIX = "model.encoder."
    _BLOCK_NAMES = (
        ("self_norm", "self_attn_layer_norm"),
        ("self_out", "self_attn.out_proj"),
        ("feed_norm", "final_layer_norm"),
        ("feed_in", "fc1"),
        ("feed_out", "fc2"),
    )

    def __init__(self, model: str, layer: int) -> None:
        super().__init__()
        self._config = read_json(hub.download(model, "config.json"))
        if self._config.get("model_type") != "whisper":
            raise InputError(f"{model}: not a Whisper model")
        _require_layer(model, layer, self._config["encoder_layers"])
        stored, _ = load_tensors(hub.download(model, "model.safetensors"), self._PREFIX)
        unused = (f"layers.{index}." for index in range(layer, self._config["encoder_layers"]))
        dropped = tuple(self._PREFIX + name for name in unused)
        self._stored = {
            name: value for name, value in stored.items() if not name.startswith(dropped)
        }
        weights = {name.removeprefix(self._PREFIX): value for name, value in self._stored.items()}
        width, heads = self._config["d_model"], self._config["encoder_attention_heads"]
        with Blank():
            self.conv1 = nn.Conv1d(self._config["num_mel_bins"], width, 3, padding=1)
            self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
            self.positions = nn.Parameter(torch.empty(self._config["max_source_positions"], width))
            hidden = self._config["encoder_ffn_dim"]
            self.blocks = nn.ModuleList(
                Block(width, heads, hidden, activation=functional.gelu) for _ in range(layer)
            )
        self.load_state_dict(self._renamed(weights), assign=True)
        pack(self.float().eval())

    def _renamed(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        state = {name: value for name, value in weights.items() if name.startswith("conv")}
        state["positions"] = weights["embed_positions.weight"]
        for index in range(len(self.blocks)):
            ours, theirs = f"blocks.{index}", f"layers.{index}"
            no_key_bias = torch.zeros_like(weights[f"{theirs}.self_attn.q_proj.bias"])
            for kind in ("weight", "bias"):
                names = [f"{theirs}.self_attn.{part}_proj.{kind}" for part in "qkv"]
                state[f"{ours}.self_qkv.{kind}"] = torch.cat(
                    [weights.get(name, no_key_bias) for name in names]
                )
                for our_name, their_name in self._BLOCK_NAMES:
                    state[f"{ours}.{our_name}.{kind}"] = weights[f"{theirs}.{their_name}.{kind}"]
        return state

    def encode(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        fronts = [self._front(samples) for samples in waveforms]
        windows = [len(window) for front in fronts for window in front.split(len(self.positions))]
        positions = torch.cat([self.positions[:length] for length in windows])
        x = (torch.cat(fronts) + positions)[None]
        for block in self.blocks:
            x = block(x, attend_packed(windows))
        # A unit should say what is spoken, not when.
        features = functional.layer_norm(x[0] - positions, x.shape[2:])
        return list(features.split([len(front) for front in fronts]))

    def _front(self, samples: Tensor) -> Tensor:
        mel = mel_power(samples, self.conv1.in_channels).clamp(min=1e-10).log10()
        mel = (mel.clamp(min=mel.max() - 8) + 4) / 4
        return functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).T

    def save(self, folder: Path) -> None:
        sizes = {name: value for name, value in self._config.items() if isinstance(value, int)}
        write_json(
            folder / "config.json",
            sizes | {"model_type": "whisper", "encoder_layers": len(self.blocks)},
        )
        save_tensors(folder / "model.safetensors", self._stored)


class Wav2vecEncoder(nn.Module):
    """Any Hugging Face HuBERT, wav2vec2 or WavLM. Layers above the chosen one are dropped."""

    def __init__(self, model: str, layer: int) -> None:
        from transformers import AutoFeatureExtractor, AutoModel

        super().__init__()
        self.network = hub.pretrained(AutoModel, model, dtype=torch.float32).eval()
        if not hasattr(self.network, "feature_extractor"):
            raise InputError(f"{model}: not a HuBERT, wav2vec2 or WavLM model")
        _require_layer(model, layer, self.network.config.num_hidden_layers)
        self._extractor = hub.pretrained(AutoFeatureExtractor, model)
        self.network.config.num_hidden_layers = layer
        del self.network.encoder.layers[layer:]
        if self.network.config.to_dict().get("do_stable_layer_norm"):
            self.network.encoder.layer_norm = nn.Identity()  # It belongs after the last layer only.
        if self.network.config.inputs_to_logits_ratio != FRAME:
            raise InputError(f"{model}: does not give 50 frames a second")
        speed_up(self.network)

    def encode(self, waveforms: Sequence[Tensor]) -> list[Tensor]:
        # One at a time: base models normalise over time, so padding would change their output.
        return on_each_core(self._features, [samples[None] for samples in waveforms])

    @torch.inference_mode()
    def _features(self, samples: Tensor) -> Tensor:
        if self._extractor.do_normalize:
            samples = functional.layer_norm(samples, samples.shape, eps=1e-7)
        features: Tensor = self.network(samples).last_hidden_state[0]
        return features

    def save(self, folder: Path) -> None:
        hub.save_pretrained(folder, self.network, self._extractor)
