"""fairseq's stock Transformer and CTranslate2, given the weights of one of our translators."""

import argparse
import logging
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transmodal.speech.importing.translator import fairseq_names
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import END, FIRST_UNIT, PAD

# Takes source tokens, the target tag, the beam, and the least and most units; returns tokens.
Search = Callable[[Tensor, int, int, int, int], list[list[int]]]


def _fairseq_weights(translator: Translator) -> Iterator[tuple[str, Tensor]]:
    for name, weight in translator.state_dict().items():
        names = fairseq_names(name)
        yield from zip(names, weight.chunk(len(names)), strict=True)


def fairseq_model(translator: Translator) -> Any:
    logging.getLogger("fairseq").setLevel(logging.WARNING)  # It logs to standard output.
    from fairseq.data import Dictionary
    from fairseq.models.transformer import TransformerModel

    dictionary, shape = Dictionary(), translator.shape
    for symbol in translator.vocabulary.symbols():
        dictionary.add_symbol(symbol)
    options: dict[str, Any] = {"no_scale_embedding": True}
    for side, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        sizes = {
            "embed_dim": shape.width,
            "ffn_embed_dim": shape.hidden,
            "attention_heads": shape.heads,
            "layers": layers,
            "normalize_before": True,
        }
        options |= {f"{side}_{name}": value for name, value in sizes.items()}
    task = argparse.Namespace(source_dictionary=dictionary, target_dictionary=dictionary)
    model = TransformerModel.build_model(argparse.Namespace(**options), task)
    model.decoder.output_projection = torch.nn.Linear(shape.width, len(dictionary))
    weights = dict(_fairseq_weights(translator))
    for name, parameter in model.named_parameters():
        parameter.data.copy_(weights.pop(name))
    assert not weights, f"fairseq has no place for {list(weights)}"
    model.make_generation_fast_()  # As fairseq-generate does; it also ends training mode.
    return model


def fairseq_search(translator: Translator) -> Search:
    model = fairseq_model(translator).to(translator.output.weight.device)
    from fairseq.sequence_generator import SequenceGenerator

    def search(source: Tensor, tag: int, beam: int, least: int, most: int) -> list[list[int]]:
        generator = SequenceGenerator(
            [model],
            model.decoder.dictionary,
            beam,
            max_len_b=most,
            min_len=least,
            unk_penalty=math.inf,
        )
        generator.token_indices_to_suppress = torch.tensor(
            [0, *range(translator.vocabulary.mask, len(translator.vocabulary))]
        )
        sample = {"net_input": {"src_tokens": source, "src_lengths": (source != PAD).sum(dim=1)}}
        return [
            found[0]["tokens"][:-1].tolist()
            for found in generator.generate([model], sample, bos_token=tag)
        ]

    return search


def ctranslate2_search(translator: Translator, folder: Path) -> Search:
    import ctranslate2
    from ctranslate2.converters import fairseq as converter

    model, shape = fairseq_model(translator).requires_grad_(False), translator.shape
    spec = ctranslate2.specs.TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers), shape.heads
    )
    converter.set_transformer_encoder(spec.encoder, model.encoder)
    converter.set_transformer_decoder(spec.decoder, model.decoder)
    symbols = model.decoder.dictionary.symbols
    spec.register_source_vocabulary(symbols)
    spec.register_target_vocabulary(symbols)
    spec.config.decoder_start_token = None
    spec.validate()
    spec.optimize("int8")
    spec.save(str(folder))
    engine = ctranslate2.Translator(
        str(folder), compute_type="int8", intra_threads=torch.get_num_threads()
    )
    others = [
        *symbols[:END],
        *symbols[END + 1 : FIRST_UNIT],
        *symbols[translator.vocabulary.mask :],
    ]

    def search(source: Tensor, tag: int, beam: int, least: int, most: int) -> list[list[int]]:
        results = engine.translate_batch(
            [[symbols[token] for token in row if token != PAD] for row in source.tolist()],
            [[symbols[tag]]] * len(source),
            beam_size=beam,
            min_decoding_length=least,
            max_decoding_length=most,
            suppress_sequences=[[symbol] for symbol in others],
        )
        return [
            [model.decoder.dictionary.index(symbol) for symbol in each.hypotheses[0]]
            for each in results
        ]

    return search
