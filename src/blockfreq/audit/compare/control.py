"""Which choices decide how often a block runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from blockfreq.audit.compare.sites import Behaviour, Site
from blockfreq.graph.adjacency import NONE


class ControlDependence:
    def __init__(self, behaviour: Behaviour) -> None:
        self._body = behaviour.body
        self._cfg = behaviour.cfg

    def common_dominators(self, sites: Sequence[Site]) -> Iterator[int]:
        """Yield the blocks that dominate all of the sites, nearest first."""
        tree = self._cfg.dominators()
        block = sites[0].block
        for site in sites:
            while not tree.dominates(block, site.block):
                block = tree.parent[block]
        while block != NONE:
            yield block
            block = tree.parent[block]

    def controlling_branches(self, sites: Sequence[Site], start: int) -> list[int]:
        """Return the instructions that decide how often sites run for each run of block `start`.

        These are the branches that the sites are control dependent on, directly or not, as far
        back as `start`. With NONE they go back to the entry.
        """
        blocks = [site.block for site in sites]
        between = self._between(start, blocks)
        found: dict[int, None] = {}
        pending = [block for block in blocks if block != start]
        while pending:
            for block in self._controllers[pending.pop()]:
                if block in between and block not in found:
                    found[block] = None
                    if block != start:
                        pending.append(block)
        nearest = (decider for site in sites for decider in site.controlling_branches)
        return [*nearest, *map(self._body.terminator, found)]

    def does_its_utmost(self, branch: Site, sites: Sequence[Site], start: int, more: bool) -> bool:
        """Tell whether a branch sends all of its runs towards the sites, or with `more` false none.

        Threading leaves such a branch when it takes more runs off one way than the weights gave it.
        """
        if (
            branch.choice is None
            or branch.choice.is_select
            or any(s.controlling_branches for s in sites)
        ):
            return False
        between = self._between(start, [site.block for site in sites])
        targets = self._cfg.successors.of(branch.block)
        ways = [
            (target in between, bool(weight))
            for target, weight in zip(targets, branch.choice.weights, strict=True)
        ]
        has_choice = len({leads_there for leads_there, _ in ways}) > 1
        return has_choice and all(leads_there == more for leads_there, is_taken in ways if is_taken)

    def _between(self, start: int, blocks: list[int]) -> set[int]:
        predecessors = self._cfg.predecessors()
        seen = {start, *blocks}
        pending = [block for block in blocks if block != start]
        while pending:
            for block in predecessors.of(pending.pop()):
                if block not in seen:
                    seen.add(block)
                    pending.append(block)
        return seen

    @cached_property
    def _controllers(self) -> dict[int, list[int]]:
        """By block: its post-dominance frontier, as in Cytron et al., TOPLAS 1991."""
        cfg = self._cfg
        parent = cfg.post_dominators().parent
        controllers: dict[int, list[int]] = defaultdict(list)
        for branch in cfg.order().blocks:
            for block in cfg.successors.of(branch):
                while block not in (parent[branch], NONE) and controllers[block][-1:] != [branch]:
                    controllers[block].append(branch)
                    block = parent[block]
        return controllers
