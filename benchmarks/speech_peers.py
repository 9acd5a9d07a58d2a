"""fairseq's own HuBERT and unit HiFi-GAN, with random weights, saved as their authors save them."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from transmodal.files import write_json
from transmodal.media import SAMPLE_RATE, Waveform
from transmodal.speech.importing import Import
from transmodal.voices import load_voice

PUBLISHED_VOCODER = {
    "upsample_rates": [5, 4, 4, 2, 2],
    "upsample_kernel_sizes": [11, 8, 8, 4, 4],
    "upsample_initial_channel": 512,
    "resblock_kernel_sizes": [3, 7, 11],
    "resblock_dilation_sizes": [[1, 3, 5]] * 3,
    "num_embeddings": 500,
    "embedding_dim": 128,
    "model_in_dim": 128,
    "dur_predictor_params": {
        "encoder_embed_dim": 128,
        "var_pred_hidden_dim": 128,
        "var_pred_kernel_size": 3,
        "var_pred_dropout": 0.5,
    },
}


def spoken_samples(seconds: int) -> Waveform:
    """Synthetic English."""
    text = " ".join(f"Number {7919 * count} comes next." for count in range(1, 2 + seconds // 2))
    return np.resize(load_voice("espeak:en-us").speak(text), seconds * SAMPLE_RATE)


def fairseq_hubert(checkpoint: Path, normalize: bool = False, **options: Any) -> Any:
    logging.getLogger("fairseq").setLevel(logging.WARNING)  # It logs to standard output.
    from fairseq.data import Dictionary
    from fairseq.models.hubert import HubertConfig, HubertModel
    from fairseq.tasks.hubert_pretraining import HubertPretrainingConfig

    config = HubertConfig(label_rate=50, **options)
    task, dictionaries = HubertPretrainingConfig(normalize=normalize), [Dictionary()]
    model = HubertModel(config, task, dictionaries).eval()
    stored = {"cfg": {"model": asdict(config), "task": asdict(task)}, "model": model.state_dict()}
    torch.save(stored | {"task_state": {"dictionaries": dictionaries}}, checkpoint)
    return model


def fairseq_units(folder: Path, device: str = "cpu") -> tuple[Import, Callable[[Waveform], Any]]:
    """HuBERT Base at layer 11 with 500 centroids: how to import them, and fairseq's own units.

    Those are computed as by dump_hubert_feature and dump_km_label, without their files.
    """
    from sklearn.cluster import MiniBatchKMeans

    request = Import(folder / "hubert.pt", 11, folder / "centroids.npy")
    model = fairseq_hubert(request.hubert).to(device)

    @torch.no_grad()
    def dump(samples: Waveform) -> Any:
        batch = torch.from_numpy(samples)[None].to(device)
        return model.extract_features(batch, output_layer=request.layer)[0][0].cpu().numpy()

    frames = dump(spoken_samples(120)[-30 * SAMPLE_RATE :])
    centroids = MiniBatchKMeans(500, n_init=1, random_state=0).fit(frames).cluster_centers_
    np.save(request.kmeans, centroids)
    norms = np.square(centroids).sum(axis=1)
    return request, lambda samples: (norms - 2 * dump(samples) @ centroids.T).argmin(axis=1)


def fairseq_vocoder(checkpoint: Path, even_durations: bool = False, **changes: Any) -> Any:
    """Writes config.json beside the checkpoint."""
    logging.getLogger("fairseq").setLevel(logging.WARNING)
    from fairseq.models.text_to_speech.codehifigan import CodeGenerator

    config = PUBLISHED_VOCODER | changes
    model = CodeGenerator(config).eval()
    if model.dur_predictor:
        model.dur_predictor.proj.bias.data.fill_(1.0)  # About two frames a unit, as in speech.
        model.dur_predictor.proj.weight.data.mul_(not even_durations)
    torch.save({"generator": model.state_dict()}, checkpoint)
    write_json(checkpoint.with_name("config.json"), config)
    for layer in model.modules():
        if hasattr(layer, "weight_g"):
            torch.nn.utils.remove_weight_norm(layer)  # As fairseq does for inference.
    return model.requires_grad_(False)
