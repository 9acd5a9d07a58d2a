"""The library's beam search, behind the interface that `fairseq-generate` calls."""

import dataclasses
from typing import Any

import torch
from fairseq.dataclass.configs import GenerationConfig

from transmodal.errors import InputError
from transmodal.speech.vocabulary import END

_HONOURED = ("_name", "beam", "nbest", "lenpen", "min_len", "sacrebleu", "no_seed_provided")


class Generator:
    eos = END

    def __init__(self, models: list[Any], options: Any) -> None:
        if len(models) != 1:
            raise InputError("--path must name one checkpoint: ensembles are not supported")
        for field in dataclasses.fields(GenerationConfig):
            given = getattr(options, field.name)
            if field.name not in _HONOURED and given and given != field.default:
                raise InputError(f"--{field.name.replace('_', '-')} is not supported by this task")
        self._options = options

    def generate(
        self, models: list[Any], sample: dict[str, Any], **_: Any
    ) -> list[list[dict[str, Any]]]:
        inputs, options = sample["net_input"], self._options
        results = models[0].network.search(
            inputs["source"],
            inputs["prev_output_tokens"][:, :2].amax(dim=1),  # The tag, wherever the layout has it.
            options.beam,
            min_length=options.min_len,
            length_penalty=options.lenpen,
        )
        return [
            [
                {
                    "tokens": torch.tensor([*found.tokens, END]),
                    "score": found.score,
                    "positional_scores": torch.tensor(found.token_scores),
                    "alignment": None,
                }
                for found in hypotheses
            ]
            for hypotheses in results
        ]
