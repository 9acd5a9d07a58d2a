"""`--optimizer muon`, and `--optimizer adamw`, which is quicker than fairseq's own adam."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch import Tensor
from torch.optim import AdamW

from transmodal.nn.muon import Muon


@dataclass
class DecayConfig(FairseqDataclass):
    weight_decay: float = 0.0
    lr: Any = II("optimization.lr")  # noqa: RUF009


@register_optimizer("muon", dataclass=DecayConfig)
class FairseqMuon(FairseqOptimizer):
    def __init__(self, cfg: DecayConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = Muon(params, **self.optimizer_config)
        if not self._optimizer.param_groups[1]["params"]:
            raise ValueError(
                "muon found no marked weight matrices; --fp16 hides them, so use --amp"
            )

    @property
    def optimizer_config(self) -> dict[str, float]:
        return {"lr": self.cfg.lr[0], "weight_decay": self.cfg.weight_decay}


@register_optimizer("adamw", dataclass=DecayConfig)
class FairseqAdamW(FairseqOptimizer):
    def __init__(self, cfg: DecayConfig, params: Iterable[Tensor]) -> None:
        super().__init__(cfg)
        self._optimizer = AdamW(params, betas=(0.9, 0.98), fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {"lr": self.cfg.lr[0], "weight_decay": self.cfg.weight_decay}
