"""LightGBM's trees as plain arrays, so that predicting needs neither its import nor its parser."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from transmodal.water.series import Floats, Seconds

_LEAF = -1
_BLOCK = 1 << 15  # Rows at a time, to stay in the cache.


def boost(rows: Floats, answers: Floats, weights: Floats | None, rounds: int, **given: Any) -> Any:
    import lightgbm

    options = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}
    data = lightgbm.Dataset(rows, answers, weight=weights)
    return lightgbm.train(options | given, data, rounds)


@dataclass(frozen=True)
class Trees:
    """Nodes in post-order: a split follows its two branches. There are no missing values."""

    feature: Seconds
    value: Floats  # A split's threshold, or a leaf's output.

    @classmethod
    def of(cls, booster: Any, scale: float) -> Trees:
        def nodes(node: dict[str, Any]) -> list[tuple[int, float]]:
            if "leaf_value" in node:
                return [(_LEAF, scale * node["leaf_value"])]
            branches = nodes(node["left_child"]) + nodes(node["right_child"])
            return [*branches, (node["split_feature"], node["threshold"])]

        trees = booster.dump_model()["tree_info"]
        feature, value = zip(
            *(each for tree in trees for each in nodes(tree["tree_structure"])), strict=True
        )
        return cls(np.array(feature), np.array(value))

    def predict(self, rows: Floats) -> Floats:
        total = np.zeros(len(rows))
        nodes = list(zip(self.feature.tolist(), self.value.tolist(), strict=True))
        for start in range(0, len(rows), _BLOCK):
            columns = np.ascontiguousarray(rows[start : start + _BLOCK].T)
            stack: list[Any] = []
            for feature, value in nodes:
                if feature == _LEAF:
                    stack.append(value)
                else:
                    right, left = stack.pop(), stack.pop()
                    stack.append(np.where(columns[feature] <= value, left, right))
            total[start : start + _BLOCK] = sum(stack)
        return total
