"""A unit HiFi-GAN of speech-resynthesis, fairseq or AV2AV."""

import re
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from transmodal.bundle import fill
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.files import read_json
from transmodal.media import SAMPLE_RATE
from transmodal.pickles import read_checkpoint
from transmodal.speech.hifigan import HifiGanVocoder
from transmodal.speech.settings import HifiGanShape
from transmodal.units.sequences import UnitKind

_RENAMED = (
    (r"^dict", "embedding"),
    (r"^spkr", "speaker"),
    (r"^conv_pre", "first"),
    (r"^conv_post", "last"),
    (r"^ups", "upsamplers"),
    (r"^resblocks", "residuals"),
    (r"convs1", "wide"),
    (r"convs2", "near"),
    (r"^dur_predictor", "duration"),
    (r"conv1\.0", "convolutions.0"),
    (r"conv2\.0", "convolutions.1"),
    (r"ln1", "norms.0"),
    (r"ln2", "norms.1"),
    (r"proj", "output"),
)


def renamed(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The weights of fairseq's `CodeGenerator`, under the names of `HifiGanVocoder`."""
    result = {}
    for name, weight in weights.items():
        for theirs, ours in _RENAMED:
            name = re.sub(theirs, ours, name)
        result[name] = weight
    return result


class ForeignVocoder:
    def __init__(
        self, path: Path, config: Path | None, language: str | None, speaker_id: int | None
    ) -> None:
        self._path, self.language, stored = path, language, read_checkpoint(path)
        by_language = stored.get("audio", {})
        if by_language and language not in by_language:
            raise InputError(f"{path}: give --vocoder-language, one of {', '.join(by_language)}")
        self._weights = weights = renamed(by_language.get(language) or stored.get("generator", {}))
        if "embedding.weight" not in weights:
            raise InputError(f"{path}: not a unit HiFi-GAN generator")
        self.predicts_durations = "duration.output.weight" in weights
        has_table = "speaker.weight" in weights and "speaker.bias" not in weights
        if has_table:
            table = weights.pop("speaker.weight")
            if speaker_id is None or not 0 <= speaker_id < len(table):
                raise InputError(f"{path}: give --speaker-id, from 0 to {len(table) - 1}")
            weights["fixed_speaker"] = table[speaker_id]
        elif speaker_id is not None:
            raise InputError(f"{path}: has no table of speakers, so it takes no --speaker-id")
        self.shape = _read_shape(config or path.with_name("config.json"), has_table)

    def converted(self, kind: UnitKind, voice_width: int) -> HifiGanVocoder:
        path, weights = self._path, self._weights
        if (count := len(weights["embedding.weight"])) != kind.count:
            raise InputError(f"{path}: has {count} units, but k-means {kind.count}")
        if kind.collapsed and not self.predicts_durations:
            raise InputError(f"{path}: has no duration predictor, so cannot speak collapsed units")
        if ("speaker.weight" in weights) != bool(voice_width):
            raise InputError(f"{path}: {'takes no' if voice_width else 'needs'} --speaker-encoder")
        network = HifiGanVocoder(self.shape, kind, voice_width)
        wanted = (name for name in weights if kind.collapsed or not name.startswith("duration"))
        fill(network, {name: weights[name] for name in wanted}, path)
        return network


def _read_shape(path: Path, fixed_speaker: bool) -> HifiGanShape:
    config = read_json(path)
    try:
        dilations, *others = config["resblock_dilation_sizes"]
        durations = config.get("dur_predictor_params") or {}
        values = {
            "width": config["embedding_dim"],
            "channels": config["upsample_initial_channel"],
            "rates": config["upsample_rates"],
            "upsample_kernels": config["upsample_kernel_sizes"],
            "kernels": config["resblock_kernel_sizes"],
            "dilations": dilations,
            "duration_width": durations.get("var_pred_hidden_dim", 128),
            "duration_kernel": durations.get("var_pred_kernel_size", 3),
            "fixed_speaker": fixed_speaker,
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a unit HiFi-GAN's config ({error!r})") from error
    if config.get("f0") or config.get("sampling_rate", SAMPLE_RATE) != SAMPLE_RATE:
        raise InputError(f"{path}: only 16 kHz generators without a pitch input can be imported")
    if any(each != dilations for each in others):
        raise InputError(f"{path}: all kernels must have the same dilations")
    return validate(HifiGanShape, values, str(path))
