"""The lip reader: a visual front, ESPnet's Conformer, and a branch for each kind of token."""

import io
import threading
from contextlib import redirect_stdout

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.errors import require
from transmodal.lips.decoders import AttentionDecoder
from transmodal.lips.front import VisualFront
from transmodal.lips.settings import LossWeights, ReaderShape
from transmodal.nn.muon import mark_matrices
from transmodal.nn.sequences import IGNORED, first_frames, teacher_forcing, token_loss

_FRONT_FRAMES = 256  # Read at a time in inference, which bounds its memory.
_FRONT_REACH = 2
_ONE_AT_A_TIME = threading.Lock()  # ESPnet's attention keeps its weights on the module.


def ctc_loss(logits: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
    """For each token, the end token counted, as `token_loss` is."""
    counts = (targets != IGNORED).sum(dim=1)
    scores = logits.float().log_softmax(dim=2).transpose(0, 1)
    total = functional.ctc_loss(
        scores, targets.clamp(min=0), lengths, counts, reduction="sum", zero_infinity=True
    )
    return total / (counts + 1).sum()


def _conformer(shape: ReaderShape, inputs: int) -> nn.Module:
    require("espnet", "lips")
    with redirect_stdout(io.StringIO()):  # It prints a line about an optional library.
        from espnet.nets.pytorch_backend.conformer.encoder import Encoder

    encoder: nn.Module = Encoder(
        inputs,
        shape.width,
        shape.heads,
        shape.hidden,
        shape.encoder_layers,
        shape.dropout,
        shape.dropout,
        input_layer=nn.Linear(inputs, shape.width),
        macaron_style=True,
        pos_enc_layer_type="rel_pos",
        selfattention_layer_type="rel_selfattn",
        use_cnn_module=True,
        cnn_module_kernel=shape.kernel,
    )
    for name, layer in encoder.named_modules():
        if name.endswith(("feed_forward", "feed_forward_macaron")):
            layer.activation = nn.ReLU()  # As in the published lip readers.
    return encoder


class Branch(nn.Module):
    def __init__(self, shape: ReaderShape, layers: int, tokens: int) -> None:
        super().__init__()
        self.ctc = nn.Linear(shape.width, tokens)
        self.decoder = AttentionDecoder(shape, layers, tokens)

    def losses(
        self, states: Tensor, valid: Tensor, targets: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        """CTC's and the decoder's."""
        previous, expected = teacher_forcing(targets, self.decoder.end)
        attended = token_loss(self.decoder(previous, states, valid), expected, smoothing)
        return ctc_loss(self.ctc(states), valid.sum(dim=1), targets), attended


class LipNetwork(nn.Module):
    def __init__(self, shape: ReaderShape, tokens: int, phonemes: int = 0) -> None:
        super().__init__()
        self.shape, self.front = shape, VisualFront(shape)
        self.encoder = _conformer(shape, self.front.width)
        self.characters = Branch(shape, shape.decoder_layers, tokens)
        self.phonemes = None
        if shape.phoneme_layers:
            self.phonemes = Branch(shape, shape.phoneme_layers, phonemes)
        mark_matrices(self.encoder, self.characters.decoder.blocks)

    def encode(self, mouths: Tensor) -> Tensor:
        """The states [time, width] of one clip. Padding would leak into its convolutions."""
        parts = []
        for start in range(0, len(mouths), _FRONT_FRAMES):
            before = min(start, _FRONT_REACH)
            window = mouths[None, start - before : start + _FRONT_FRAMES + _FRONT_REACH]
            valid = window.new_ones(window.shape[:2], dtype=torch.bool)
            parts.append(self.front(window, valid)[:, before : before + _FRONT_FRAMES])
        with _ONE_AT_A_TIME:
            states: Tensor = self.encoder(torch.cat(parts, dim=1), None)[0]
        return states[0]

    def losses(
        self,
        mouths: Tensor,
        lengths: Tensor,
        tokens: Tensor,
        phonemes: Tensor,
        weights: LossWeights,
    ) -> dict[str, Tensor]:
        """The weighted terms of the loss."""
        valid = first_frames(lengths, mouths.shape[1])
        states, _ = self.encoder(self.front(mouths, valid), valid[:, None])
        branches = (
            ("character", self.characters, tokens, weights.character_weight, weights.character_ctc),
            ("phoneme", self.phonemes, phonemes, weights.phoneme_weight, weights.phoneme_ctc),
        )
        terms = {}
        for name, branch, targets, weight, ctc_share in branches:
            if branch is not None:
                ctc, attention = branch.losses(states, valid, targets, weights.label_smoothing)
                terms[f"{name}_ctc"] = weight * ctc_share * ctc
                terms[f"{name}_attention"] = weight * (1 - ctc_share) * attention
        return terms
