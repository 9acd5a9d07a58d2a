"""`--criterion summed_hubert`: fairseq's own, in a form that also trains over gloo."""

from fairseq.criterions import register_criterion
from fairseq.criterions.hubert_criterion import HubertCriterion, HubertCriterionConfig


@register_criterion("summed_hubert", dataclass=HubertCriterionConfig)
class SummedHubertCriterion(HubertCriterion):
    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
