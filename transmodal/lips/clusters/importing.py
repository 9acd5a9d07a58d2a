"""An AV-HuBERT checkpoint, pre-trained or fine-tuned, as a bundle for the encoder `avhubert`."""

from pathlib import Path

import torch

from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.lips.clusters.avhubert import AvHubert
from transmodal.lips.clusters.encoders import AvHubertDescription
from transmodal.lips.clusters.settings import AvHubertShape
from transmodal.lips.front import front_sizes, published_front
from transmodal.lips.importing import State, below, count_layers, expecting, with_joined_attention
from transmodal.pickles import fairseq_options, read_checkpoint

_FINE_TUNED = "encoder.w2v_model."
_RENAMED = (
    (r"^feature_extractor_audio\.proj", "from_sound"),
    (r"^feature_extractor_video\.proj", "from_mouths"),
    (r"^layer_norm", "fusion.0"),
    (r"^post_extract_proj", "fusion.1"),
    (r"^encoder\.pos_conv\.0", "positions"),
    (r"^encoder\.layer_norm", "norm"),
    (r"^encoder\.layers", "blocks"),
    (r"self_attn_layer_norm", "self_norm"),
    (r"final_layer_norm", "feed_norm"),
    (r"self_attn\.(\w+)_proj", r"self_\1"),
    (r"fc1", "feed_in"),
    (r"fc2", "feed_out"),
    (r"^final_proj", "final"),
    (r"^label_embs_concat", "clusters"),
)
# What the published models have, and ours computes.
_EXPECTED = {
    "modality_fuse": "concat",
    "activation_fn": "gelu",
    "sim_type": "cosine",
    "resnet_relu_type": "prelu",
    "normalize": True,
}


def import_avhubert(checkpoint: Path, folder: Path) -> Path:
    if folder.exists():
        raise InputError(f"{folder}: already exists")
    stored = read_checkpoint(checkpoint)
    with expecting(checkpoint, "an AV-HuBERT checkpoint"):
        weights = below(stored["model"], _FINE_TUNED) or stored["model"]
        state = _converted(weights)
        pretraining = {"cfg": fairseq_options(stored, "model").get("w2v_args") or stored["cfg"]}
        options = fairseq_options(pretraining, "model") | fairseq_options(pretraining, "task")
        hidden, width = state["blocks.0.feed_in.weight"].shape
        shape = AvHubertShape(
            width=width,
            heads=options.get("encoder_attention_heads", 12),
            hidden=hidden,
            layers=count_layers(state, "blocks."),
            position_kernel=state["positions.weight"].shape[2],
            post_norm=not options.get("layer_norm_first"),
            final_width=len(state["final.bias"]),
            **front_sizes(below(state, "front.")),
        )
    for name, value in _EXPECTED.items():
        if options.get(name, value) != value:
            raise InputError(f"{checkpoint}: has {name} {options[name]}; only {value} is supported")
    network = AvHubert(shape, len(state["clusters"]))
    fill(network, state, checkpoint)
    AvHubertDescription(shape, len(state["clusters"])).save(folder, network.state_dict())
    return folder


def _converted(weights: State) -> State:
    front = published_front(weights, "feature_extractor_video.resnet.")
    state = with_joined_attention(below(weights, "", _RENAMED)) | below(
        front, "", [("^", "front.")]
    )
    direction = state.pop("positions.weight_v").float()
    length = state.pop("positions.weight_g") / direction.norm(dim=(0, 1), keepdim=True)
    state["positions.weight"] = direction * length
    if "final.bias" not in state or "clusters" not in state:  # Fine-tuning drops the head.
        state["final.weight"], state["final.bias"] = torch.zeros(1, len(direction)), torch.zeros(1)
        state["clusters"] = torch.zeros(0, 1)
    unused = ("feature_extractor_video.resnet.", "mask_emb")
    return {name: each for name, each in state.items() if not name.startswith(unused)}
