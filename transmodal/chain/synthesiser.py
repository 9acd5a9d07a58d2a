"""ESPnet's Tacotron 2, with a loss for each sentence, and speaking in batches."""

import io
import logging
import math
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from transmodal.chain.settings import ChainShape
from transmodal.errors import require
from transmodal.nn.sequences import first_frames
from transmodal.tokens import Tokens

_STOP_WEIGHT, _GUIDE_WEIGHT = 5.0, 10.0
_PRENET_DROPOUT = 0.5
_MOST_FRAMES_PER_CHARACTER = 8

# ESPnet's decoder warns at each call about a list that it makes itself.
logging.getLogger().addFilter(lambda record: "make_pad_mask" not in str(record.msg))
warnings.filterwarnings("ignore", "torch.meshgrid")  # And its attention loss names no indexing.


class Synthesiser(nn.Module):
    def __init__(self, shape: ChainShape, tokens: Tokens) -> None:
        super().__init__()
        require("espnet", "espnet")
        with redirect_stdout(io.StringIO()):  # It prints a line about an optional library.
            from espnet2.tts.tacotron2 import Tacotron2

        half, self.tokens, self.reduction = shape.tts_units // 2, tokens, shape.tts_reduction
        self.tacotron = Tacotron2(
            len(tokens), shape.bands, embed_dim=half, eunits=half, econv_chans=half,
            adim=half // 2, aconv_chans=max(4, half // 16), aconv_filts=7,
            dlayers=shape.tts_layers, dunits=shape.tts_units, prenet_units=half // 2,
            postnet_layers=1 + 2 * shape.tts_layers, postnet_chans=half,
            reduction_factor=shape.tts_reduction, dropout_rate=0.0, zoneout_rate=0.0,
            guided_attn_loss_sigma=0.2,
        )  # fmt: skip
        # Only here: it makes the decoder heed the text. Before a BatchNorm it blurs the speech.
        self.tacotron.dec.prenet.dropout_rate = _PRENET_DROPOUT

    def _encoded(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        rows = [torch.tensor([*self.tokens.ids(each), self.tokens.end]) for each in texts]
        ids = pad_sequence(rows, batch_first=True).to(next(self.parameters()).device)
        lengths = torch.tensor(list(map(len, rows)))
        order = lengths.argsort(descending=True)  # As its encoder needs them.
        return self.tacotron.enc(ids[order], lengths[order])[0][order.argsort()], lengths

    def _forced(self, texts: Sequence[str], speech: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """For each sentence, the final frames' squared error, and the rest of the loss."""
        states, counts = self._encoded(texts)
        wanted = pad_sequence(list(speech), batch_first=True, padding_value=-2).to(states)
        wanted = functional.pad(wanted, (0, 0, 0, -wanted.shape[1] % self.reduction), value=-2)
        lengths = torch.tensor(list(map(len, speech)), device=states.device)
        steps = (lengths + self.reduction - 1) // self.reduction
        after, before, stops, attention = self.tacotron.dec(states, counts, wanted)
        valid = first_frames(steps * self.reduction, wanted.shape[1])
        is_over = (~first_frames(lengths - 1, wanted.shape[1])).float()
        stopping = functional.binary_cross_entropy_with_logits(
            stops, is_over, reduction="none", pos_weight=stops.new_tensor(_STOP_WEIGHT)
        )
        squared, rest = (
            (each * valid).sum(dim=1) / valid.sum(dim=1)
            for each in (
                (after - wanted).square().mean(dim=2),
                (before - wanted).square().mean(dim=2) + stopping,
            )
        )
        return squared, rest + _GUIDE_WEIGHT * self.tacotron.attn_loss(attention, counts, steps)

    def errors(self, texts: Sequence[str], speech: Sequence[Tensor]) -> Tensor:
        return torch.add(*self._forced(texts, speech))

    def squared_errors(self, texts: Sequence[str], speech: Sequence[Tensor]) -> Tensor:
        return self._forced(texts, speech)[0]

    def give(self, texts: Sequence[str]) -> tuple[list[Any], list[float]]:
        """Frames, and how sharply each attended; minus infinity for one that did not stop."""
        decoder, (states, counts) = self.tacotron.dec, self._encoded(texts)
        memory = [(states.new_zeros(len(states), decoder.lstm[0].hidden_size),) * 2] * len(
            decoder.lstm
        )
        last, attended = states.new_zeros(len(states), decoder.odim), None
        ends, sharpness, made = torch.zeros_like(counts), torch.zeros(len(states)), []
        decoder.att.reset()
        for step in range(1, 2 + _MOST_FRAMES_PER_CHARACTER * int(counts.max()) // self.reduction):
            context, weights = decoder.att(states, counts.tolist(), memory[0][0], attended)
            attended = weights if attended is None else attended + weights
            x = torch.cat([context, decoder.prenet(last)], dim=1)
            for index, cell in enumerate(decoder.lstm):
                memory[index] = cell(x, memory[index])
                x = memory[index][0]
            x = torch.cat([x, context], dim=1)
            made.append(decoder.feat_out(x).view(len(x), decoder.odim, -1))
            last = made[-1][:, :, -1]
            sharpness += weights.amax(dim=1).cpu() * (ends == 0)
            ends[(ends == 0) & (decoder.prob_out(x) > 0).any(dim=1).cpu()] = step
            if ends.all():
                break
        frames = torch.cat(made, dim=2)
        frames = (frames + decoder.postnet(frames)).mT.clamp(-2, 2)
        lengths = (self.reduction * ends.where(ends > 0, step)).tolist()
        confidences = (sharpness / ends).log().where(ends > 0, -math.inf).tolist()
        return [each[:length] for each, length in zip(frames, lengths, strict=True)], confidences
