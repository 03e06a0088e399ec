"""From a `perf.data`, or the text of `perf script`, to a profile.

Branch stacks count executions, and llvm-profgen makes a sample profile of them. Plain samples
measure time, and are put on source lines by LLVM's symboliser.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from blockfreq.driver.profiles.programs import SampledBinaries
from blockfreq.ir.debug import Location
from blockfreq.profile.load import merge_profiles
from blockfreq.profile.measurement import Profile
from blockfreq.profile.perf.addresses import file_addresses
from blockfreq.profile.perf.header import require_whole
from blockfreq.profile.perf.profile import TimeProfile
from blockfreq.profile.perf.script import UNKNOWN, Mapping, Place, Script, read_script
from blockfreq.profile.perf.times import SymbolTime, Times
from blockfreq.support.errors import InputError
from blockfreq.support.formatting import format_share
from blockfreq.toolchain import perf
from blockfreq.toolchain.binaries import symbolize


def read_perf_data(file: str, name: str, programs: Sequence[str], as_time: bool) -> Profile:
    """Return the profile in a `perf.data`. `name` is what messages call the file."""
    require_whole(file)
    script = read_script(perf.print_script(file, with_branches=not as_time), name)
    return _profile(script, name, perf.recorded_build_ids(file), programs)


def read_perf_script(text: bytes, name: str, programs: Sequence[str]) -> Profile:
    return _profile(read_script(text, name), name, {}, programs)


def _profile(
    script: Script, name: str, build_ids: dict[str, str], programs: Sequence[str]
) -> Profile:
    if script.branch_stacks:
        return _count_branches(script, name, build_ids, programs)
    if not script.events:
        raise InputError(
            name, "holds no samples. Record a longer run, or sample more often with `-F`"
        )
    event = max(script.events, key=lambda each: each.startswith(("cycles", "cpu-", "task-")))
    samples = script.events[event]
    by_binary: dict[str, Counter[Place]] = defaultdict(Counter)
    for place, period in samples.periods.items():
        by_binary[place.binary][place] = period
    weights = Counter({binary: places.total() for binary, places in by_binary.items()})
    binaries = SampledBinaries(name, weights, build_ids, programs)
    symbols = [
        symbol
        for binary, places in by_binary.items()
        for symbol in _symbol_times(binary, places, script.mappings, binaries)
    ]
    own = {each: build_ids.get(each, "") for each in binaries.own}
    own |= {each: binary.build_id for each, binary in binaries.read.items()}
    if others := [each for each in script.events if each != event]:
        binaries.warnings.append(f"{name}: only {event} is read, and not {', '.join(others)}")
    return TimeProfile(name, Times(event, samples.count, symbols, own), binaries.warnings)


def _symbol_times(
    name: str, places: Counter[Place], mappings: list[Mapping], binaries: SampledBinaries
) -> list[SymbolTime]:
    """Return the time in one binary, by function and source location as far as they are known."""
    addresses, locations = _locate(name, places, mappings, binaries)
    binary = binaries.read.get(name)
    known = set() if binary is None else {(each.name, each.address) for each in binary.symbols}
    times: dict[tuple[str, int], Counter[Location | None]] = defaultdict(Counter)
    for place, period in places.items():
        address = addresses.get(place)
        symbol = None if binary is None or address is None else binary.symbol_at(address)
        key = place.symbol, 0 if symbol is None else symbol.address
        if symbol is not None and key not in known:  # of several aliases, perf's choice stands
            key = symbol.name, symbol.address
        times[key][None if address is None else locations[address]] += period
    return [SymbolTime(name, *key, periods) for key, periods in times.items()]


def _locate(
    name: str, places: Counter[Place], mappings: list[Mapping], binaries: SampledBinaries
) -> tuple[dict[Place, int], dict[int, Location | None]]:
    """Return the address in the file of each place, and the source of each address."""
    binary = binaries.read.get(name)
    is_named = any(place.symbol != UNKNOWN for place in places)
    if binary is None:
        if name in binaries.own and not is_named:
            binaries.reject_missing(name)
        elif name in binaries.own:
            lack = f"{name} cannot be read, so its time has no source lines. Name it with --program"
            binaries.warnings.append(f"{binaries.path}: {lack}")
        return {}, {}
    own_mappings = [*dict.fromkeys(each for each in mappings if each.binary == name)]
    addresses = file_addresses(places, own_mappings, binary)
    locations = symbolize(binary.path, addresses.values())
    lost = sum(period for place, period in places.items() if place not in addresses)
    if not binary.symbols and not any(locations.values()):
        binaries.reject(name, _describe_stripped(binary.path))
    elif 2 * lost <= places.total():
        return addresses, locations
    elif any(place.symbol_offset is not None for place in places):
        binaries.reject_changed(name, "its functions are at other addresses")
    else:
        binaries.warnings.append(
            f"{binaries.path} does not say where {name} was loaded, so its time has no source "
            "lines. Print it with `perf script --show-mmap-events`, or give perf.data itself"
        )
    return {}, {}


def _describe_stripped(file: str) -> str:
    return (
        f"its samples are of {file}, which is stripped, so no function can be named. Build it "
        "with -g and without -s, or name its unstripped copy with --program"
    )


def _count_branches(
    script: Script, name: str, build_ids: dict[str, str], programs: Sequence[str]
) -> Profile:
    from blockfreq.profile.sample.reader import read_sample_profile

    if not script.mappings:
        raise InputError(
            name,
            "has branch stacks, but does not say where the program was loaded. Print it with "
            "`perf script --show-mmap-events -F ip,brstack`, or give perf.data itself",
        )
    weights = _branches_by_binary(script)
    binaries = SampledBinaries(name, weights, build_ids, programs)
    profiles: list[Profile] = []
    for each in binaries.own:
        binary = binaries.read.get(each)
        if binary is None:
            binaries.reject_missing(each)
            continue
        if not binary.symbols:
            binaries.reject(each, _describe_stripped(binary.path))
            continue
        stacks = (s for s in script.branch_stacks if isinstance(s, list) or s.binary == each)
        if text := perf.convert_branch_stacks(stacks, binary.path):
            profiles.append(read_sample_profile(text, name))
        else:
            binaries.reject(each, f"no branch in {binary.path} has a source line. Build it with -g")
    if not profiles:
        raise InputError(name, "none of its branches is in a program. Record a longer run")
    profile = merge_profiles(profiles)
    profile.path, profile.warnings = name, binaries.warnings
    outside = [(each, count) for each, count in weights.most_common() if each not in binaries.read]
    if outside:
        share = format_share(sum(count for _, count in outside) / weights.total())
        profile.notes = [f"{share} of the branches are outside your code, most in {outside[0][0]}"]
    return profile


def _branches_by_binary(script: Script) -> Counter[str]:
    """Count each stack for the binary that its newest branch led to."""
    targets = Counter(stack[0][1] for stack in script.branch_stacks if isinstance(stack, list))
    mappings = [*dict.fromkeys(reversed(script.mappings))]
    weights: Counter[str] = Counter()
    for address, count in targets.items():
        weights[next((each.binary for each in mappings if each.holds(address)), UNKNOWN)] += count
    return weights
