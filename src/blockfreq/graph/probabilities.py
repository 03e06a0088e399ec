"""What every source of probabilities produces, and every solver reads."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.reason import Reason

NO_WEIGHT: Final = -1.0


@final
class Probabilities:
    """How each block's visits split over its edges, and why."""

    def __init__(self, prob: vec[i64], weight: vec[float], reason: list[Reason]) -> None:
        # By edge, over 2**31. LLVM does not renormalise, so a block's sum can miss 2**31.
        self.prob = prob
        # By edge: the raw weight or count behind `prob`. A block has one on every edge, with a
        # positive sum, or NO_WEIGHT on every edge.
        self.weight = weight
        # By block. UNIFORM and DEAD are an even split that no rule of LLVM's has set.
        self.reason = reason
