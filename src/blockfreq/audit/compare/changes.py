"""What runs more or less often in the new version of a function, and which choices cause that.

A transformation that keeps a program's meaning keeps how often each effect happens, summed over
its copies. So the weights before and after should agree on that, and the stages are:

1. List each version's sites, looking through inlined calls, and match them.
2. Find the matches whose runs have left the range that a sound pass could give.
3. Trace each one up the dominator tree for as long as the code above it changed by the same factor.
   The choices between there and the next known block are the only ones that can be the cause.
4. Keep those of them that were not kept as they were. If none is left, the weights are not at
   fault: the work was moved, or a branch was proved to go one way, which beats any estimate.
5. Compare the choices themselves, which finds wrong weights that no effect depends on.

Known flaws: stores that are merged may run anywhere between the hottest and the sum, so an error
inside that range is not seen; and a pass that proves one branch and rightly reweights the next
can be blamed for what the proof changed.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.audit.compare.choices import Choices, choice_of, outcome_runs
from blockfreq.audit.compare.control import ControlDependence
from blockfreq.audit.compare.inlining import Callees, inherited_weights, with_inlined_callees
from blockfreq.audit.compare.matching import Match, match_sites
from blockfreq.audit.compare.sites import CHOICE, RETURN, Behaviour, Site
from blockfreq.graph.adjacency import NONE

DEFAULT_TOLERANCE = 0.05

# Passes raise a weight of 0 to 1, so up to two executions are noise. Small entry counts are often
# only a unit for ratios, so this many entries are assumed at least.
_NOISE_EXECUTIONS = 2
_MIN_ENTRIES = 1000
_SAME_FACTOR = 0.01


class Change(NamedTuple):
    """Something that runs more or less often per entry than it should."""

    site: Site  # its hottest copy in the new version
    copies: list[Site]  # in the new version
    before: float
    after: float
    allowed: tuple[float, float]
    excess: float  # how far outside `allowed` it is, per entry
    origin: Hashable  # equal for changes that begin at one place
    suspects: list[Site]  # the new choices that can have caused it
    was_guess: bool  # `before` rested on a guess that has not been kept
    outcome: Hashable = None  # if `site` is a choice, which of its ways this is about


class Comparison:
    def __init__(
        self, old: Behaviour, new: Behaviour, callees: tuple[Callees, Callees], tolerance: float
    ) -> None:
        self.old = old
        self.new = new
        self._callees = callees[0]
        self._tolerance = tolerance
        self._noise = _NOISE_EXECUTIONS / max(old.entry_count or 0, _MIN_ENTRIES)
        self.sites = (
            with_inlined_callees(old, new, callees[0]),
            with_inlined_callees(new, old, callees[1]),
        )
        self.matches = match_sites(*self.sites)
        self.choices = Choices(old, new, self.matches)
        self._old_control = ControlDependence(old)
        self._new_control = ControlDependence(new)

    def effect_changes(self) -> Iterator[Change]:
        for match in self.matches:
            if match.kind == CHOICE or not (match.old and match.new):
                continue
            allowed = _allowed_runs(match)
            least = sum(site.runs * site.doubt[0] for site in match.new if site.doubt[0])
            most = sum(site.runs * site.doubt[1] for site in match.new if site.runs)
            excess = self._excess(least, most, allowed)
            if excess:
                yield self._trace(match, allowed, excess)

    def choice_changes(self) -> Iterator[Change]:
        """Yield the way that changed most, of each choice that has lost or changed its split."""
        for was, now in self.choices.twins:
            yield from self._changed_way([was], [now], [now._replace(runs=was.runs)])
        for match in () if self.choices.twins else self.choices.matches:
            # A callee's conditions read differently once inlined, so a match may be by chance.
            if match.old and match.new and not any(s.is_borrowed for s in match.old + match.new):
                changes = self._changed_way(match.old, match.new, match.new)
                yield from (change for change in changes if not self._is_inherited(change.site))

    def _changed_way(self, old: list[Site], new: list[Site], held: list[Site]) -> Iterator[Change]:
        """Runs that a choice has gained or lost may have gone any way, and the rest may not.

        `held` is `new`, but with the old runs where no path to it can have been gained or lost.
        """
        before, after, judged = outcome_runs(old), outcome_runs(new), outcome_runs(held)
        least_runs = min(sum(before.values()), sum(judged.values()))
        gained = sum(judged.values()) - sum(before.values())
        if before.keys() != after.keys() or least_runs <= self._noise or not math.isfinite(gained):
            return
        ranges = {w: (runs + min(gained, 0), runs + max(gained, 0)) for w, runs in before.items()}
        excesses = {way: self._excess(judged[way], judged[way], ranges[way]) for way in before}
        excess = max(excesses.values())
        # Runs through a copy without weights may have gone any way, and excuse that much.
        guessed = sum(site.runs for site in old if choice_of(site).is_guess)
        was_guess = guessed > 0 and excess <= guessed
        if excess or (not was_guess and all(choice_of(site).is_guess for site in new)):
            way = max(after, key=lambda way: (excesses[way] > 0, abs(after[way] - before[way])))
            site = max(new, key=lambda site: site.runs)
            was, origin = before[way], (CHOICE, site.instruction)
            yield Change(
                site, new, was, after[way], (was, was), excess, origin, new, was_guess, way
            )

    def _excess(self, least: float, most: float, allowed: tuple[float, float]) -> float:
        low, high = allowed
        excess, bound = (least - high, high) if least > high else (low - most, low)
        return excess if excess > max(self._tolerance * bound, self._noise) else 0.0

    def _trace(self, match: Match, allowed: tuple[float, float], excess: float) -> Change:
        widened = self._widened_loops(match)
        old, new, start = self._climb(match, widened)
        controlling_branches = list(
            dict.fromkeys(self._new_control.controlling_branches(new, start[1]))
        )
        needs_more = match.after < match.before
        suspects = [
            site
            for site in self._suspects(match, controlling_branches, widened)
            if not self._new_control.does_its_utmost(site, new, start[1], needs_more)
        ]
        old_deciders = self._old_control.controlling_branches(old, start[0])
        old_deciders += [site.instruction for site in old if site.is_borrowed]
        was_guess = not self.choices.lost_guesses.isdisjoint(old_deciders)
        site = max(match.new, key=lambda site: site.runs)
        origin = new[0].block, new[0].controlling_branches
        before, after = match.before, match.after
        return Change(site, match.new, before, after, allowed, excess, origin, suspects, was_guess)

    def _climb(
        self, match: Match, widened: set[int]
    ) -> tuple[list[Site], list[Site], tuple[int, int]]:
        """Return the topmost old and new sites that share a match's change, and the blocks of the
        next landmark above them, or NONE for the entry.
        """
        old, new, start = match.old, match.new, (NONE, NONE)
        factor = _factor(match.before, match.after)
        innermost = self.new.cfg.loops().innermost
        for block in self._new_control.common_dominators(match.new):
            if block not in self._landmarks or innermost[block] in widened:
                continue
            was, now = self._landmarks[block]
            if math.isclose(_factor(was.runs, now.runs), factor, rel_tol=_SAME_FACTOR):
                old, new, start = [was], [now], (NONE, NONE)
            elif start[1] == NONE:
                start = was.block, now.block
        return old, new, start

    def _suspects(
        self, match: Match, controlling_branches: list[int], widened: set[int]
    ) -> list[Site]:
        choices = self.choices
        innermost = self.new.cfg.loops().innermost
        touched = choices.touched | {
            site.instruction: site
            for site in (self.new.sites if widened else ())
            if site.choice and site.choice.is_exit and innermost[site.block] in widened
        }
        suspects = [touched[decider] for decider in controlling_branches if decider in touched]
        if not (suspects or choices.lost_a_way or any(site.is_movable for site in match.old)):
            suspects = [choices.reworded[d] for d in controlling_branches if d in choices.reworded]
        return [site for site in suspects if site.runs and not self._is_inherited(site)]

    def _is_inherited(self, site: Site) -> bool:
        """Inlining copies weights as they are, though it may prune a switch's cases."""
        weights = choice_of(site).weights
        return weights in self._inherited or any(
            len(whole) > len(weights) and not Counter(weights) - Counter(whole)
            for whole in self._inherited
        )

    @cached_property
    def _inherited(self) -> set[tuple[float, ...]]:
        return inherited_weights(self.old, self.new, self._callees)

    def _widened_loops(self, match: Match) -> set[int]:
        """A loop that does more in each trip must take fewer, even if its exit looks the same."""
        old, new = _copies_by_loop(self.old, match.old), _copies_by_loop(self.new, match.new)

        def inside(copies: Counter[tuple[int, int]], depth: int) -> int:
            return sum(count for (_, at), count in copies.items() if at > depth)

        return {
            loop
            for (loop, depth), count in new.items()
            if 0 < max((was for (_, at), was in old.items() if at == depth), default=0) < count
            and inside(new, depth) >= inside(old, depth)  # or it came out of an inner loop
        }

    @cached_property
    def _landmarks(self) -> dict[int, tuple[Site, Site]]:
        """By new block: a site with one copy on each side, which says how the block has fared."""
        effects = [
            (match.old[0], match.new[0])
            for match in self.matches
            if len(match.old) == len(match.new) == 1 and match.kind not in (CHOICE, RETURN)
        ]
        branches = [pair for pair in self.choices.steady if not _has_select(pair)]
        # What a pass cannot move comes last, and so wins.
        pairs = sorted(branches + effects, key=lambda pair: not pair[0].is_movable)
        return {
            now.block: (was, now)
            for was, now in pairs
            if (was.runs or now.runs) and not (was.is_borrowed or now.is_borrowed)
        }


def _copies_by_loop(behaviour: Behaviour, sites: list[Site]) -> Counter[tuple[int, int]]:
    """The key is the innermost loop and its depth."""
    loops = behaviour.cfg.loops()
    copies: Counter[tuple[int, int]] = Counter()
    for site in sites:
        loop = loops.innermost[site.block]
        if loop != NONE and not site.is_borrowed:
            copies[loop, loops.depth[loop]] += site.lanes
    return copies


def _has_select(sites: Sequence[Site]) -> bool:
    return any(choice_of(site).is_select for site in sites)


def _factor(before: float, after: float) -> float:
    return after / before if before else math.inf


def _allowed_runs(match: Match) -> tuple[float, float]:
    """Work that can be merged runs between its hottest part and the sum, or is removed."""
    least = sum(site.runs * site.doubt[0] for site in match.old if site.doubt[0])
    most = sum(site.runs * site.doubt[1] for site in match.old if site.runs)
    if len(match.new) >= len(match.old) or not all(site.is_movable for site in match.old):
        return least, most
    settled = [site.runs for alike in match.classes if alike.is_settled for site in alike.old]
    merged = [site.runs for alike in match.classes if not alike.is_settled for site in alike.old]
    lives_on = any(alike.new for alike in match.classes if not alike.is_settled)
    return min(least, sum(settled) + (max(merged) if lives_on else 0.0)), most
