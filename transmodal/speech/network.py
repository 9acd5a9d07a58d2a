"""What all translators share: an encoder of units or of speech, and a stack of decoder blocks."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.beam_search import Hypothesis
from transmodal.nn.convolution import Convolution
from transmodal.nn.muon import mark_matrices
from transmodal.nn.transformer import Batch, Block, dropped, sinusoids
from transmodal.speech.settings import DecodingSettings, TranslatorShape
from transmodal.speech.vocabulary import FIRST_UNIT, PAD, Vocabulary
from transmodal.units.projection import as_embeddings

_FIRST_POSITION = PAD + 1  # As in fairseq, so that its weights fit.


def is_present(source: Tensor) -> Tensor:
    """Which steps of a source are not padding: tokens [batch, time], or frames padded with 0."""
    return source != PAD if source.dim() == 2 else source.any(dim=2)


class UnitNetwork(nn.Module):
    """Subclasses add a way to decode."""

    def __init__(self, shape: TranslatorShape, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape, self.vocabulary, self.decoding = shape, vocabulary, DecodingSettings()
        width, tokens = shape.width, len(vocabulary)
        sizes = width, shape.heads, shape.hidden, shape.dropout
        activation = functional.gelu if shape.gelu else torch.relu
        block = partial(Block, *sizes, activation=activation, post_norm=shape.post_norm)
        last_norm = nn.Identity if shape.post_norm else nn.LayerNorm
        if shape.source == "units":
            self.source_embedding = nn.Embedding(tokens, width)
        else:  # Filterbanks come at twice the rate of features; both end at 25 steps a second.
            stride = 2 if shape.source == "filterbanks" else 1
            self.source_projection = Convolution(shape.source_width, width, 5, stride)
        self.target_embedding = nn.Embedding(tokens, width)
        if shape.conformer:
            self.encoder: Any = _conformer(shape)
        else:
            self.encoder = nn.ModuleList(block() for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(block(crosses=True) for _ in range(shape.decoder_layers))
        self.encoder_norm = last_norm(width)
        self.decoder_norm = last_norm(width)
        self.output = nn.Linear(width, tokens)
        mark_matrices(self.encoder, self.decoder)
        if shape.halves_source:
            self.halve = Convolution(width, width, 5, stride=2)
            self.source_context = Convolution(width, width, 5)
            mark_matrices(self.halve, self.source_context)

    @torch.no_grad()
    def start_from_codebook(self, centroids: Tensor) -> None:
        """Give units that sound alike similar embeddings before training begins."""
        points = as_embeddings(self.vocabulary.sounds(centroids), self.shape.width)
        for embedding in self.children():
            if isinstance(embedding, nn.Embedding):
                embedding.weight[FIRST_UNIT : self.vocabulary.mask] = points

    @torch.no_grad()
    def start_from(self, earlier: UnitNetwork) -> None:
        """Take another translator's weights; the tags of added languages keep their fresh ones."""
        state = self.state_dict()
        for name, weight in earlier.state_dict().items():
            state[name][: len(weight)] = weight

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """States of the right-padded `source`, and which of them are valid."""
        valid = is_present(source)
        if self.shape.source == "units":
            x = self.source_embedding(source)
        else:
            x = functional.gelu(self.source_projection(source))
            valid = valid[:, :: self.source_projection.stride]
        if self.shape.halves_source:
            x, valid = self.halve(x * valid[:, :, None]), valid[:, ::2]
            x = functional.gelu(x) * valid[:, :, None]
            x = 2 * (x + functional.gelu(self.source_context(x)))
        x = self.placed(x, 0)
        if self.shape.conformer:
            x = self.encoder(x, attention_mask=valid).last_hidden_state
        else:
            x = (batch := Batch(valid)).pack(x)
            for block in self.encoder:
                x = block(x, batch.attend_all)
            x = batch.unpack(x)
        return self.encoder_norm(x), valid

    def decoder_blocks(self) -> list[Block]:
        return cast(list[Block], list(self.decoder))

    def placed(self, x: Tensor, start: int) -> Tensor:
        positions = sinusoids(_FIRST_POSITION + start, x.shape[1], x.shape[2], x.device)
        return dropped(x + positions.to(x.dtype), self.shape.dropout * self.training)

    def search(
        self,
        source: Tensor,
        target_tags: Tensor,
        beam: int,
        max_lengths: Sequence[int] | None = None,
        min_length: int = 1,
        length_penalty: float = 1.0,
    ) -> list[list[Hypothesis]]:
        """Each sentence's translations, best first."""
        raise NotImplementedError


def length_limit(source_steps: int) -> int:
    """Far more than any translation needs: only a decoder stuck in a loop gets there."""
    return 4 * source_steps + 50


def _conformer(shape: TranslatorShape) -> nn.Module:
    """This one of transformers' Conformers has no batch statistics, so padding changes nothing."""
    from transformers import Wav2Vec2BertConfig
    from transformers.models.wav2vec2_bert.modeling_wav2vec2_bert import Wav2Vec2BertEncoder

    config = Wav2Vec2BertConfig(
        hidden_size=shape.width,
        num_hidden_layers=shape.encoder_layers,
        num_attention_heads=shape.heads,
        intermediate_size=shape.hidden,
        hidden_dropout=shape.dropout,
        conformer_conv_dropout=shape.dropout,
        layerdrop=0.0,
        attn_implementation="eager",
    )
    encoder: nn.Module = Wav2Vec2BertEncoder(config)
    return encoder
