"""What runs more or less often in the new version of a function, and which branches cause that.

A transformation that keeps a program's meaning keeps how often each effect happens, summed over
its copies. So the weights before and after should agree on that, and the stages are:

1. List each version's sites, looking through inlined calls, and match them.
2. Find the matches whose runs have left the range that a sound pass could give.
3. Trace each one up the dominator tree for as long as the code above it changed by the same factor.
   The branches between there and the next known block are the only ones that can be the cause.
4. Keep those of them that were not kept as they were. If none is left, the weights are not at
   fault: the work was moved, or a branch was proved to go one way, which beats any estimate. The
   exception is a measured branch that was threaded away, which proves nothing.
5. Compare the branches themselves, which finds wrong weights that no effect depends on.

The time is linear, since steps 3 and 4 look only a fixed distance from each change.

Known flaws: stores that are merged may run anywhere between the hottest and the sum, so an error
inside that range is not seen; and a pass that proves one branch and rightly reweights the next
can be blamed for what the proof changed.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.audit.compare.branches import BranchMap
from blockfreq.audit.compare.control import ControlDependence
from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.inlining import (
    Callees,
    has_lost_calls,
    has_resolved_calls,
    inherited_weights,
    with_inlined_callees,
)
from blockfreq.audit.compare.matching import Match, SiteClass, changed_effects, match_sites
from blockfreq.audit.compare.sites import BRANCH, LOAD, RETURN, Site, branch_of, outcome_runs
from blockfreq.graph.adjacency import NONE

DEFAULT_TOLERANCE = 0.05

# Passes raise a weight of 0 to 1, so up to two executions are noise. Small entry counts are often
# only a unit for ratios, so this many entries are assumed at least.
_NOISE_EXECUTIONS = 2
_MIN_ENTRIES = 1000
_SAME_FACTOR = 0.01
_SAME_RUNS = 1e-6
_MAX_OTHER_ANCHORS = 32  # in a row, that step 3 passes in search of one with the same factor


class Change(NamedTuple):
    """Something that runs more or less often per entry than it should."""

    site: Site  # its hottest copy in the new version
    copies: list[Site]  # in the new version
    before: float
    after: float
    allowed: tuple[float, float]
    excess: float  # how far outside `allowed` it is, per entry
    origin: Hashable  # equal for changes that begin at one place
    suspects: list[Site]  # the new branches that can have caused it
    was_guess: bool  # `before` rested on a guess that has not been kept
    outcome: Hashable = None  # if `site` is a branch, which of its outcomes this is about
    basis: Sequence[Site] = ()  # the old branches that `before` rests on
    threaded: Site | None = None  # the old branch whose removal caused it, if one did
    exposed: Site | None = None  # a branch marked unknown before, whose guess decides it only now


class _Origin(NamedTuple):
    """Where a change begins."""

    anchor: int  # the topmost new block that changed by the same factor, or NONE
    start: int  # the next anchor above that, or NONE for the entry


class Comparison:
    """Two versions of one function, with their sites matched."""

    def __init__(
        self,
        old: FunctionEffects,
        new: FunctionEffects,
        callees: tuple[Callees, Callees],
        tolerance: float,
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
        self.branches = BranchMap(old, new, self.matches)
        self._old_control = ControlDependence(old)
        self._new_control = ControlDependence(new)
        self._origins: dict[Hashable, _Origin] = {}
        self._is_inherited_at: dict[int, bool] = {}

    def effect_changes(self) -> Iterator[Change]:
        """Yield each call, store, load or returned value whose runs have left their range."""
        for whole in changed_effects(self.matches):
            if not self._excess_runs(whole) or self._may_include_hidden_work(whole):
                continue
            match = _changed_part(whole)
            excess = self._excess_runs(match)
            if excess and (match.kind != LOAD or self._widened_loops(match)):
                yield self._trace(match, _allowed_runs(match), excess)

    def branch_changes(self) -> Iterator[Change]:
        """Yield the outcome that changed most, of each branch that has a new split or none."""
        for was, now in self.branches.pairs:
            if not branch_of(was).splits_like(branch_of(now)):
                yield from self._changed_edge([was], [now], [now.with_runs(was.runs)])
        for match in () if self.branches.pairs else self.branches.resplit:
            # A callee's conditions read differently once inlined, so a match may be by chance.
            if not any(site.is_in_callee for site in match.old + match.new):
                changes = self._changed_edge(match.old, match.new, match.new)
                yield from (change for change in changes if not self._is_inherited(change.site))
        yield from self._merged_selects()

    def excess(self, least: float, most: float, allowed: tuple[float, float]) -> float:
        """Return how far runs per entry lie outside a range, or 0 if that is within tolerance."""
        low, high = allowed
        excess, bound = (least - high, high) if least > high else (low - most, low)
        return excess if excess > max(self._tolerance * bound, self._noise) else 0.0

    def _excess_runs(self, match: Match) -> float:
        if not (match.old and match.new):
            return 0.0
        least = sum(site.runs * site.bounds[0] for site in match.new if site.bounds[0])
        most = sum(site.runs * site.bounds[1] for site in match.new if site.runs)
        return self.excess(least, most, _allowed_runs(match))

    def _may_include_hidden_work(self, match: Match) -> bool:
        """Tell whether one version's further copies of an effect may explain its further runs.

        They may if they were out of sight in the other: in the target of an indirect call that has
        been resolved, or as the copying of a `byval` argument by a call that has gone.
        """
        has_grown = match.after > match.before
        fewer, more = (match.old, match.new) if has_grown else (match.new, match.old)
        if len(more) <= len(fewer):
            return False
        is_copying = more[0].name.startswith("llvm.memcpy") and self._has_lost_calls[has_grown]
        if not (is_copying or self._is_resolved[has_grown]):
            return False
        coldest = sum(sorted(site.runs for site in more)[: len(fewer)])
        can_fit = not self.excess(coldest, coldest, (0.0, min(match.before, match.after)))
        return can_fit and not self._widened_loops(match)

    @cached_property
    def _is_resolved(self) -> tuple[bool, bool]:
        """For each version, whether it has made direct some of the other's indirect calls."""
        old, new = self.sites
        return has_resolved_calls(new, old), has_resolved_calls(old, new)

    @cached_property
    def _has_lost_calls(self) -> tuple[bool, bool]:
        """For each version, whether it lacks a call that may have copied its arguments."""
        return has_lost_calls(self.new, self.old), has_lost_calls(self.old, self.new)

    def _changed_edge(self, old: list[Site], new: list[Site], held: list[Site]) -> Iterator[Change]:
        """Yield the outcome of a branch that has changed most, if any has.

        Runs that the branch has gained or lost may have gone any way, and the rest may not. `held`
        is `new`, but with the old runs where no path to it can have been gained or lost.
        """
        before, after, judged = outcome_runs(old), outcome_runs(new), outcome_runs(held)
        least_runs = min(sum(before.values()), sum(judged.values()))
        gained = sum(judged.values()) - sum(before.values())
        if before.keys() != after.keys() or least_runs <= self._noise or not math.isfinite(gained):
            return
        excesses = {
            key: self.excess(judged[key], judged[key], (n + min(gained, 0), n + max(gained, 0)))
            for key, n in before.items()
        }
        excess = max(excesses.values())
        if excess <= self._tolerance * abs(gained):  # which is itself only an estimate
            excess = 0.0
        # Runs through a copy without weights may have gone any way, and excuse that much.
        guessed = sum(site.runs for site in old if branch_of(site).is_guess)
        was_guess = guessed > 0 and excess <= guessed
        if excess or (not was_guess and all(branch_of(site).is_guess for site in new)):
            key = max(after, key=lambda key: (excesses[key] > 0, abs(after[key] - before[key])))
            site = max(new, key=lambda site: site.runs)
            was, origin = before[key], (BRANCH, site.instruction)
            if gained < 0 and len(new) < len(old) and _has_select(new):
                was *= least_runs / sum(before.values())  # one select does the work of its twins
            yield Change(
                site, new, was, after[key], (was, was), excess, origin, new, was_guess, key, old
            )

    def _merged_selects(self) -> Iterator[Change]:
        """Yield each select on `a && b` that holds more often than the old one on a or b did."""
        removed = {site.fingerprint: site for site in self.branches.removed.values()}
        for site in self.branches.added:
            outcome, terms = self.new.conjuncts(site)
            old = [removed[term] for term in terms if term in removed]
            if not old or not all(branch_of(each).is_select and each.runs for each in (site, *old)):
                continue
            parts = [outcome_runs([was]).get(terms[was.fingerprint], 0.0) for was in old]
            after = outcome_runs([site])[outcome]
            if excess := self.excess(after, after, (0.0, min(parts))):
                # If the conditions are independent, which the weights cannot say.
                before = min(parts) * (max(parts) / site.runs if len(parts) > 1 else 1)
                was_guess = any(branch_of(was).is_guess for was in old)
                origin, allowed = (BRANCH, site.instruction), (before, before)
                yield Change(
                    site, [site], before, after, allowed, excess, origin, [site], was_guess,
                    outcome, old,
                )  # fmt: skip

    def _trace(self, match: Match, allowed: tuple[float, float], excess: float) -> Change:
        widened = self._widened_loops(match)
        anchor, start = self._find_origin(match, widened)
        old, new = match.old, match.new
        if anchor != NONE:
            old, new = ([site] for site in self._anchors[anchor])
        controlling = self._new_control.controlling_branches(new, start)
        needs_more = match.after < match.before
        suspects = [
            site
            for site in self._suspects(match, list(controlling), widened)
            if not _is_saturated(site, controlling[site.instruction], needs_more)
        ]
        old_start = NONE if start == NONE else self._anchors[start][0].block
        earlier = [*self._old_control.controlling_branches(old, old_start)]
        earlier += [site.instruction for site in old if site.is_in_callee]
        was_guess = not self.branches.lost_guesses.isdisjoint(earlier)
        basis = [self.old.branches[at] for at in earlier if at in self.old.branches]
        suspects = [site for site in suspects if not _is_pruned(site, basis, match)]
        if self._has_proved_trips(match):
            suspects = [site for site in suspects if not self.branches.has_old_weights(site)]
        was_guess = was_guess or _stays_guess(basis, suspects)
        threaded = None if suspects or was_guess else self._threaded_branch(match, basis)
        if threaded is not None:
            suspects = [self.new.branches[at] for at in controlling if at in self.new.branches]
        site = max(match.new, key=lambda site: site.runs)
        origin = new[0].block, new[0].controlling_branches
        figures = match.before, match.after, allowed, excess
        exposed = self._exposed_guess(controlling, basis, suspects)
        return Change(
            site, match.new, *figures, origin, suspects, was_guess, None, basis, threaded, exposed
        )

    def _exposed_guess(
        self, controlling: Iterable[int], basis: list[Site], suspects: list[Site]
    ) -> Site | None:
        """Return the hottest branch with an earlier marker, if no other guess has any say."""
        sites = (self.new.branches[at] for at in controlling if at in self.new.branches)
        marked = [s for s in sites if s.runs and branch_of(s).marked_by in self._old_markers]
        if any(branch_of(site).is_guess and site not in marked for site in basis + suspects):
            return None
        return max(marked, key=lambda site: site.runs, default=None)

    @cached_property
    def _old_markers(self) -> set[str]:
        """The passes whose markers were there before, and have not become more."""
        old, new = (
            Counter(branch_of(site).marked_by for site in each.branches.values())
            for each in (self.old, self.new)
        )
        return {name for name in old if name and new[name] <= old[name]}

    def _has_proved_trips(self, match: Match) -> bool:
        """Tell whether an effect was in a loop that has gone with its test, as if counted out."""
        loops = self.old.cfg.loops()
        for loop in {loops.innermost[site.block] for site in match.old}:
            while loop != NONE and loop not in self._counted_loops:
                loop = loops.parent[loop]
            if loop != NONE:
                return True
        return False

    @cached_property
    def _counted_loops(self) -> set[int]:
        """The old loops that have lost an exit's weights, if any loop has gone."""
        old, new = self.old.cfg.loops(), self.new.cfg.loops()
        exits = (site for site in self.old.branches.values() if branch_of(site).is_exit)
        lost = filter(self.branches.has_lost_weights, exits)
        depths = Counter(old.depth) - Counter(new.depth)
        return {loop for s in lost if old.depth[loop := old.innermost[s.block]] in depths}

    def _threaded_branch(self, match: Match, basis: list[Site]) -> Site | None:
        """Return the measured branch on a phi that decided an effect, if it has been removed."""
        if not basis or any(site.is_in_callee or site.is_movable for site in match.old):
            return None
        nearest = basis[0]
        is_removed = nearest.instruction in self.branches.removed
        is_measured = not branch_of(nearest).is_guess
        return nearest if is_removed and is_measured and self.old.tests_phi(nearest) else None

    def _find_origin(self, match: Match, widened: frozenset[int]) -> _Origin:
        factor = _factor(match.before, match.after)
        innermost, parent = self.new.cfg.loops().innermost, self.new.cfg.dominators().parent
        anchor = start = NONE
        others, visited = 0, []
        block = self._nearest_anchor[self._new_control.common_dominator(match.new)]
        while block != NONE and others < _MAX_OTHER_ANCHORS:
            was, now = self._anchors[block]
            others += 1
            if innermost[block] in widened:
                pass
            elif math.isclose(_factor(was.runs, now.runs), factor, rel_tol=_SAME_FACTOR):
                if (block, widened) in self._origins:
                    anchor, start = self._origins[block, widened]
                    break
                anchor, start, others = block, NONE, 0
                visited.append((block, widened))
            elif start == NONE:
                start = block
            block = NONE if parent[block] == NONE else self._nearest_anchor[parent[block]]
        self._origins.update(dict.fromkeys(visited, _Origin(anchor, start)))
        return _Origin(anchor, start)

    def _suspects(
        self, match: Match, controlling: list[int], widened: frozenset[int]
    ) -> list[Site]:
        branches, innermost = self.branches, self.new.cfg.loops().innermost

        def is_suspect(site: Site) -> bool:
            leaves_widened = branch_of(site).is_exit and innermost[site.block] in widened
            return leaves_widened or site.instruction in branches.changed

        sites = [self.new.branches[at] for at in controlling if at in self.new.branches]
        suspects = list(filter(is_suspect, sites))
        if not (suspects or branches.lost_an_edge or any(site.is_movable for site in match.old)):
            suspects = [site for site in sites if site.instruction in branches.rewritten]
        return [site for site in suspects if site.runs and not self._is_inherited(site)]

    def _is_inherited(self, site: Site) -> bool:
        """Tell whether a branch has a callee's weights. Inlining may prune a switch's cases."""
        if not self._inherited:
            return False
        if site.instruction not in self._is_inherited_at:
            weights = branch_of(site).weights
            self._is_inherited_at[site.instruction] = weights in self._inherited or any(
                len(whole) > len(weights)
                and weights[0] in whole
                and not Counter(weights) - Counter(whole)
                for whole in self._inherited_switches
            )
        return self._is_inherited_at[site.instruction]

    @cached_property
    def _inherited(self) -> set[tuple[float, ...]]:
        return inherited_weights(self.old, self.new, self._callees)

    @cached_property
    def _inherited_switches(self) -> list[tuple[float, ...]]:
        return [weights for weights in self._inherited if len(weights) > 2]

    def _widened_loops(self, match: Match) -> frozenset[int]:
        """Return the new loops that do more of an effect in each trip, and so must take fewer.

        A loop's work of that kind must have grown as a whole. If it has not, the effect has only
        absorbed its neighbours, as when the SLP vectoriser packs stores from several lines.
        """
        old, new = _copies_by_loop(self.old, match.old), _copies_by_loop(self.new, match.new)
        most: Counter[int] = Counter()  # by depth: the old copies in one loop
        gained: Counter[int] = Counter()  # by depth
        for (_, depth), count in old.items():
            most[depth] = max(most[depth], count)
            gained[depth] -= count
        for (_, depth), count in new.items():
            gained[depth] += count
        was, now = self._work_by_loop
        work = min((was[loop, match.kind] for loop, _ in old), default=0)
        return frozenset(
            loop
            for (loop, depth), count in new.items()
            # Copies that inner loops have lost came out of those.
            if 0 < 2 * most[depth] <= count
            if sum(n for at, n in gained.items() if at > depth) >= 0
            if now[loop, match.kind] > work
        )

    @cached_property
    def _work_by_loop(self) -> list[Counter[tuple[int, str]]]:
        """For each version, the lanes of all sites, by their innermost loop and their kind."""
        totals = [Counter[tuple[int, str]]() for _ in range(2)]
        for lanes, effects in zip(totals, (self.old, self.new), strict=True):
            innermost = effects.cfg.loops().innermost
            for site in effects.sites:
                lanes[innermost[site.block], site.kind] += site.lanes
        return totals

    @cached_property
    def _anchors(self) -> dict[int, tuple[Site, Site]]:
        """By new block, a site with one copy on each side, which says how the block has fared."""
        effects = [
            (match.old[0], match.new[0])
            for match in self.matches
            if len(match.old) == len(match.new) == 1 and match.kind not in (BRANCH, RETURN, LOAD)
        ]
        branches = [pair for pair in self.branches.unchanged if not _has_select(pair)]
        # What a pass cannot move comes last, and so wins.
        pairs = sorted(branches + effects, key=lambda pair: not pair[0].is_movable)
        return {
            now.block: (was, now)
            for was, now in pairs
            if (was.runs or now.runs) and not (was.is_in_callee or now.is_in_callee)
        }

    @cached_property
    def _nearest_anchor(self) -> dict[int, int]:
        """By new block, the nearest of its dominators that has an anchor, or NONE."""
        parent = self.new.cfg.dominators().parent
        nearest = {NONE: NONE}
        for block in self.new.cfg.order().blocks:
            nearest[block] = block if block in self._anchors else nearest[parent[block]]
        return nearest


def _changed_part(match: Match) -> Match:
    """Return a match without the sites that are from elsewhere in the source, and run as before.

    They only resemble the changed ones, and would bring their own errors into the figures.
    """

    def has_changed(each: SiteClass) -> bool:
        runs = (sum(site.runs for site in side) for side in (each.old, each.new))
        return not (each.is_balanced and math.isclose(*runs, rel_tol=_SAME_RUNS))

    changed = {_source_path(each.site) for each in match.classes if has_changed(each)}
    classes = [each for each in match.classes if _source_path(each.site) in changed]
    return Match(classes) if classes else match


def _source_path(site: Site) -> Hashable:
    """Return a site's line and column, and those of the calls through which it was inlined."""
    path, location = [], site.location
    while location is not None and site.kind != RETURN:
        path.append((location.line, location.column))
        location = location.inlined_at
    return tuple(path)


def _stays_guess(basis: list[Site], suspects: list[Site]) -> bool:
    """Tell whether a guess has only given way to others, as in a loop that never ran."""
    if not (basis and suspects):
        return False
    return all(branch_of(s).is_guess for s in (max(basis, key=lambda site: site.runs), *suspects))


def _is_pruned(site: Site, basis: list[Site], match: Match) -> bool:
    """Tell whether a branch is what is left of a switch, whose dead cases explain a change."""
    left = branch_of(site)
    return any(
        len(whole.weights) > len(left.weights)
        and not (whole.is_guess or left.is_guess)
        and math.isclose(match.after * left.total, match.before * whole.total, rel_tol=_SAME_FACTOR)
        for whole in map(branch_of, basis)
    )


def _is_saturated(site: Site, slots: set[int], needs_more: bool) -> bool:
    """Tell whether a branch already sends all of its runs into these slots, or else none.

    Threading leaves such a branch when it takes more runs off one edge than the weights gave it.
    """
    branch = branch_of(site)
    if branch.is_select or not 0 < len(slots) < len(branch.weights):
        return False
    taken = sum(branch.weights[slot] for slot in slots)
    return taken == (branch.total if needs_more else 0)


def _copies_by_loop(effects: FunctionEffects, sites: list[Site]) -> Counter[tuple[int, int]]:
    """Return how many of the sites are in each innermost loop, by the loop and its depth."""
    loops = effects.cfg.loops()
    copies: Counter[tuple[int, int]] = Counter()
    for site in sites:
        loop = loops.innermost[site.block]
        if loop != NONE and not site.is_in_callee:
            copies[loop, loops.depth[loop]] += site.lanes
    return copies


def _has_select(sites: Sequence[Site]) -> bool:
    return any(branch_of(site).is_select for site in sites)


def _factor(before: float, after: float) -> float:
    return after / before if before else math.inf


def _allowed_runs(match: Match) -> tuple[float, float]:
    """Return the range of runs per entry that a sound pass can leave to a match.

    Work that can be merged runs between its hottest part and the sum, or is removed.
    """
    least = sum(site.runs * site.bounds[0] for site in match.old if site.bounds[0])
    most = sum(site.runs * site.bounds[1] for site in match.old if site.runs)
    if match.kind == LOAD:
        return 0.0, most
    if len(match.new) >= len(match.old) or not all(site.is_movable for site in match.old):
        return least, most
    kept = [site.runs for each in match.classes if each.is_balanced for site in each.old]
    merged = [site.runs for each in match.classes if not each.is_balanced for site in each.old]
    survives = any(each.new for each in match.classes if not each.is_balanced)
    return min(least, sum(kept) + (max(merged) if survives else 0.0)), most
