"""`--criterion named_losses`: sums the mean losses that a model returns, and logs each."""

from typing import Any

from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.dataclass import FairseqDataclass
from fairseq.logging import metrics
from torch import Tensor


@register_criterion("named_losses", dataclass=FairseqDataclass)
class NamedLosses(FairseqCriterion):
    left_out_of_total: tuple[str, ...] = ()  # Minimised too, but not logged as part of `loss`.

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = model(**inputs)
        return losses

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Any, int, dict[str, Any]]:
        size = sample["ntokens"]
        sums = {name: mean * size for name, mean in self.losses(model, sample["net_input"]).items()}
        log = {f"loss_{name}": each.detach() for name, each in sums.items()}
        total = sum(log[f"loss_{name}"] for name in sums if name not in self.left_out_of_total)
        counts = {"ntokens": size, "nsentences": len(sample["id"]), "sample_size": size}
        return sum(sums.values()), size, log | counts | {"loss": total}

    @staticmethod
    def reduce_metrics(logging_outputs: list[dict[str, Any]]) -> None:
        size = sum(log["sample_size"] for log in logging_outputs)
        for name in logging_outputs[0]:
            if name.startswith("loss"):
                total = sum(log[name] for log in logging_outputs)
                metrics.log_scalar(name, total / size, size, round=4)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
