"""`--criterion vocoder_loss`: the sum of the named losses that the vocoder computes."""

from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor


@register_criterion("vocoder_loss", dataclass=FairseqDataclass)
class VocoderLoss(FairseqCriterion):
    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        frames = sample["ntokens"]
        losses = {
            f"loss_{name}": mean * frames for name, mean in model(**sample["net_input"]).items()
        }
        losses["loss"] = sum(losses.values())
        counts = {"ntokens": frames, "nsentences": len(sample["id"]), "sample_size": frames}
        return (
            losses["loss"],
            frames,
            {name: loss.detach() for name, loss in losses.items()} | counts,
        )

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        frames = sum(log["sample_size"] for log in logging_outputs)
        for name in logging_outputs[0]:
            if name.startswith("loss"):
                total = sum(log[name] for log in logging_outputs)
                metrics.log_scalar(name, total / frames, frames, round=4)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
