"""A fairseq HuBERT checkpoint as a Hugging Face folder, which the encoder `hubert` loads."""

import ast
import re
from pathlib import Path
from typing import Any

import torch

from transmodal import hub
from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.pauses import FRAME
from transmodal.pickles import fairseq_options, read_checkpoint

PUBLISHED_CONVOLUTIONS = "[(512,10,5)] + [(512,3,2)] * 4 + [(512,2,2)] * 2"
_FOR_PRETRAINING = ("mask_emb", "final_proj", "label_embs_concat", "target_glu")
_RENAMED = (
    (r"^layer_norm", "feature_projection.layer_norm"),
    (r"^post_extract_proj", "feature_projection.projection"),
    (r"(conv_layers\.\d+)\.0\.", r"\1.conv."),
    (r"(conv_layers\.\d+)\.2\.(1\.)?", r"\1.layer_norm."),
    (r"pos_conv\.0", "pos_conv_embed.conv"),
    (r"self_attn_layer_norm", "layer_norm"),
    (r"self_attn", "attention"),
    (r"fc1", "feed_forward.intermediate_dense"),
    (r"fc2", "feed_forward.output_dense"),
)


def _layers(node: ast.expr) -> list[Any]:
    """fairseq stores its convolutions as a sum of repeated lists, and runs it with `eval`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _layers(node.left) + _layers(node.right)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _layers(node.left)[:20] * min(int(ast.literal_eval(node.right)), 20)
    return list(ast.literal_eval(node))


def convert_hubert(checkpoint: Path, folder: Path) -> Any:
    """Fill `folder`, and return the model's config."""
    from transformers import HubertConfig, HubertModel, Wav2Vec2FeatureExtractor

    stored = read_checkpoint(checkpoint)
    weights = stored.get("model")
    if not isinstance(weights, dict) or "encoder.pos_conv.0.bias" not in weights:
        raise InputError(f"{checkpoint}: not a fairseq HuBERT checkpoint")
    options = fairseq_options(stored, "model")
    try:
        text = options.get("conv_feature_layers", PUBLISHED_CONVOLUTIONS)
        widths, kernels, strides = zip(*_layers(ast.parse(text, mode="eval").body), strict=True)
        config = HubertConfig(
            hidden_size=options["encoder_embed_dim"],
            num_hidden_layers=options["encoder_layers"],
            num_attention_heads=options["encoder_attention_heads"],
            intermediate_size=options["encoder_ffn_embed_dim"],
            hidden_act=options.get("activation_fn", "gelu"),
            do_stable_layer_norm=options.get("layer_norm_first", False),
            feat_extract_norm="layer" if options.get("extractor_mode") == "layer_norm" else "group",
            conv_dim=widths,
            conv_kernel=kernels,
            conv_stride=strides,
            conv_bias=options.get("conv_bias", False),
            num_conv_pos_embeddings=options.get("conv_pos", 128),
            num_conv_pos_embedding_groups=options.get("conv_pos_groups", 16),
            mask_time_prob=0.0,
        )
    except (KeyError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"{checkpoint}: its model options are unusable ({error})") from error
    if config.inputs_to_logits_ratio != FRAME:
        raise InputError(f"{checkpoint}: does not give 50 frames a second")
    # fairseq has no projection where the widths agree.
    state = {
        "feature_projection.projection.weight": torch.eye(config.hidden_size),
        "feature_projection.projection.bias": torch.zeros(config.hidden_size),
    }
    for name, weight in weights.items():
        if not name.startswith(_FOR_PRETRAINING):
            for theirs, ours in _RENAMED:
                name = re.sub(theirs, ours, name)
            state[name] = weight
    network = HubertModel(config)
    fill(network, state, checkpoint)
    normalises = bool(fairseq_options(stored, "task").get("normalize"))
    hub.save_pretrained(folder, network, Wav2Vec2FeatureExtractor(do_normalize=normalises))
    return config
