"""`--optimizer muon`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import Tensor

from transmodal.nn.muon import Muon


@dataclass
class MuonConfig(FairseqDataclass):
    weight_decay: float = 0.0
    lr: Any = II("optimization.lr")  # noqa: RUF009


@register_optimizer("muon", dataclass=MuonConfig)
class FairseqMuon(FairseqOptimizer):
    def __init__(self, cfg: MuonConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = Muon(params, **self.optimizer_config)
        if not self._optimizer.param_groups[1]["params"]:
            raise ValueError(
                "muon found no marked weight matrices; --fp16 hides them, so use --amp"
            )

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {"lr": self.cfg.lr[0], "weight_decay": self.cfg.weight_decay}
