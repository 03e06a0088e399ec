"""What became of each branch and select: which were kept, and which have a new split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.matching import Match
from blockfreq.audit.compare.sites import BRANCH, Site, branch_of, outcome_runs
from blockfreq.graph.adjacency import NONE

# The most by which a share moves, relative to itself, when weights are rescaled.
_ROUNDING: Final = 0.002
_UNSEEN: Final[i64] = -2


@final
class BranchMap:
    """The branches of two versions, sorted by what became of them.

    A branch is kept if its copies split their runs as before, and leave loops as before. That last
    part matters: a loop exit's weights are an average over trips, and do not hold for a copy
    that stands for one trip or for a test that was moved out of the loop.
    """

    def __init__(self, old: FunctionEffects, new: FunctionEffects, matches: list[Match]) -> None:
        self.matches = [match for match in matches if match.kind == BRANCH]
        self.changed: dict[int, Site] = {}  # by new instruction
        self.rewritten: dict[int, Site] = {}  # likewise: old weights on a new condition
        self.lost_guesses: set[int] = set()  # old instructions
        self.unchanged: list[tuple[Site, Site]] = []  # kept, with one copy on each side
        self.removed: dict[int, Site] = {}  # by old instruction: those with no copy left
        self.added: list[Site] = []  # new ones that are no copy
        self.resplit: list[Match] = []  # on both sides, and not known to split as they did

        old_sites = [site for match in self.matches for site in match.old]
        self._old_weights = Counter(map(_split_of, old_sites))
        self._new_weights = Counter(map(_split_of, new.branches.values()))
        differing = []
        for match in self.matches:
            if not match.new:
                self.removed.update({s.instruction: s for s in match.old if not s.is_in_callee})
            elif not match.old:
                self.added += match.new
            elif not (_splits_alike(match) or _have_died(match) or self._is_regrouped(match)):
                self.resplit.append(match)
            if not (match.old and match.new and _is_kept(match)):
                differing.append(match)
            elif match.is_pair:
                self.unchanged.append((match.old[0], match.new[0]))
        self._sort_new_branches(differing, old_sites, old)
        guesses = [s for m in differing for s in m.old if s.runs and branch_of(s).is_guess]
        if guesses:
            kept = {_weights_of(site) for site in self.rewritten.values()}
            self.lost_guesses = {s.instruction for s in guesses if _weights_of(s) not in kept}
        # With no edge gone, the pass has proved nothing that could overrule the old weights.
        self.lost_an_edge = _count_edges(new.sites) < _count_edges(old_sites)
        self.pairs = _pair_if_same_shape(old, new, self.matches)

    def has_old_weights(self, site: Site) -> bool:
        """Tell whether a new branch has the very weights of an old one."""
        return _split_of(site) in self._old_weights

    def has_lost_weights(self, site: Site) -> bool:
        """Tell whether fewer branches have an old branch's weights than had before."""
        return self._new_weights[_split_of(site)] < self._old_weights[_split_of(site)]

    def _is_regrouped(self, match: Match) -> bool:
        """Tell whether a match has only gained or lost branches whose conditions read differently.

        Their weights show it, since the function has each set of them as often as before.
        """
        old, new = Counter(map(_split_of, match.old)), Counter(map(_split_of, match.new))
        return old != new and all(self._old_weights[w] == self._new_weights[w] for w in old | new)

    def _sort_new_branches(
        self, differing: list[Match], old_sites: list[Site], old: FunctionEffects
    ) -> None:
        """Put each new branch that was not kept into `changed` or `rewritten`."""
        if not any(match.new for match in differing):
            return
        known_weights = {_weights_of(site) for site in old_sites}
        for match in differing:
            may_be_rewritten = not match.old or any(site.is_in_callee for site in match.old)
            may_be_rewritten = may_be_rewritten or self._is_regrouped(match)
            for site in match.new:
                is_rewritten = may_be_rewritten and _weights_of(site) in known_weights
                (self.rewritten if is_rewritten else self.changed)[site.instruction] = site
        if len(self.added) < 2:
            return
        # The halves of a condition that was split cannot both have the weights of the whole.
        halves = {term for site in self.removed.values() for term in old.conjuncts(site)[1]}
        split = [site for site in self.added if site.fingerprint in halves]
        for site in split if len(split) > 1 else []:
            self.changed[site.instruction] = self.rewritten.pop(site.instruction, site)


def _split_of(site: Site) -> Hashable:
    branch = branch_of(site)
    return branch.is_guess, tuple(sorted(branch.weights))


def _weights_of(site: Site) -> Hashable:
    return branch_of(site).is_exit, _split_of(site)


def _count_edges(sites: list[Site]) -> int:
    return sum(len(site.branch.shares) - 1 for site in sites if site.branch is not None)


def _splits_alike(match: Match) -> bool:
    return match.is_pair and branch_of(match.old[0]).splits_like(branch_of(match.new[0]))


def _count_splits(sites: list[Site]) -> Counter[tuple[Hashable, Hashable]]:
    branches = [branch_of(site) for site in sites]
    return Counter([((b.is_guess, b.is_exit), frozenset(b.shares.items())) for b in branches])


def _have_died(match: Match) -> bool:
    """Tell whether some copies have gone, and the others are as they were.

    A copy that others were merged into is hotter than it was, and runs no more than they all did.
    """
    if len(match.new) >= len(match.old) or not _count_splits(match.new) < _count_splits(match.old):
        return False
    was, now = [max(site.runs for site in sites) for sites in (match.old, match.new)]
    return not was < now <= match.before * (1 + _ROUNDING)


def _is_kept(match: Match) -> bool:
    if _splits_alike(match):
        return branch_of(match.old[0]).is_exit == branch_of(match.new[0]).is_exit
    if _have_died(match):
        return True
    old, new = _count_splits(match.old), _count_splits(match.new)
    if {role for role, _ in old} != {role for role, _ in new}:
        return False
    if old == new or not (match.before and match.after):
        return True
    before, after = outcome_runs(match.old), outcome_runs(match.new)
    # A switch that has lost cases should split the rest as it did.
    total = sum([before.get(outcome, 0.0) for outcome in after]) or 1.0
    for outcome, runs in after.items():
        was, now = before.get(outcome, 0.0) / total, runs / match.after
        if not abs(was - now) <= _ROUNDING * max(was, now):
            return False
    return True


def _pair_if_same_shape(
    old: FunctionEffects, new: FunctionEffects, matches: list[Match]
) -> list[tuple[Site, Site]]:
    """Pair all the branches, if both versions make the same ones in the same order."""
    if any(len(match.old) != len(match.new) for match in matches):
        return []
    pairs = [(m.old[copy], m.new[copy]) for m in matches for copy in range(len(m.old))]
    for was, now in pairs:
        is_same_kind = branch_of(was).is_select == branch_of(now).is_select
        if was.is_in_callee or now.is_in_callee or not is_same_kind:
            return []
    before = _shape(old, [was for was, _ in pairs if not branch_of(was).is_select])
    after = _shape(new, [now for _, now in pairs if not branch_of(now).is_select])
    return pairs if before == after else []


def _shape(effects: FunctionEffects, branches: list[Site]) -> list[dict[Hashable, int]]:
    """Return, by branch and outcome, the place in `branches` of the one that comes next."""
    cfg = effects.cfg
    next_branch = vec[i64]([_UNSEEN] * cfg.block_count)
    for place, site in enumerate(branches):
        next_branch[site.block] = place
    for first in range(cfg.block_count):
        block = first
        chain: list[i64] = []
        while next_branch[block] == _UNSEEN:
            next_branch[block] = NONE  # which also ends a cycle of jumps
            chain.append(block)
            if cfg.out_degree(block):
                block = cfg.target[cfg.first_edge[block]]
        for passed in chain:
            next_branch[passed] = next_branch[block]
    return [
        {
            outcome: next_branch[cfg.target[cfg.first_edge[site.block] + slot]]
            for slot, outcome in enumerate(branch_of(site).shares)
        }
        for site in branches
    ]
