"""Seeded mutation of our own inputs. Every mutant must give a result or a `BlockfreqError`."""

import faulthandler
import os
import random
import re
import resource
from contextlib import contextmanager

from blockfreq.support.errors import BlockfreqError

# A longer campaign than the one in CI: BLOCKFREQ_FUZZ_SCALE=100 pytest -k fuzz -s
SCALE = int(os.environ.get("BLOCKFREQ_FUZZ_SCALE", "1"))

SECONDS_PER_INPUT = 60
SPARE_MEMORY = 2 << 30

_EDGE_BYTES = [b"\0", b"\xff", b"\x7f", b"\x80", b"\xff" * 4, b"\xff" * 8, b"\0" * 8, b"\xff" * 11]
_EDGE_WORDS = [
    *(str(number).encode() for number in (0, -1, 2**31, 2**32, 2**63, 2**64, 10**40)),
    *(bytes([byte]) for byte in b'"{}()[]<>!%@#:;,=*\\\n\t\0\xff'),
    b"9" * 5000,
]


def mutate_bytes(data, rng):
    """Damage a binary file, mostly in place, so that the damage is met deep inside it."""
    mutant = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at = rng.randrange(len(mutant) or 1)
        choice = rng.random()
        if choice < 0.5 and mutant:
            mutant[at] ^= 1 << rng.randrange(8)
        elif choice < 0.85:
            patch = rng.choice([*_EDGE_BYTES, rng.randbytes(rng.randint(1, 4))])
            mutant[at : at + len(patch)] = patch
        elif choice < 0.9:
            del mutant[at:]
        elif choice < 0.95:
            del mutant[at : at + rng.choice((1, 4, 8, 64))]
        else:
            source = rng.randrange(len(mutant) or 1)
            mutant[at:at] = mutant[source : source + rng.choice((1, 4, 8, 64))]
    return bytes(mutant)


def mutate_text(data, rng):
    """Drop, repeat, swap and replace the tokens of a text file."""
    if rng.random() < 0.15:
        return mutate_bytes(data, rng)
    tokens = re.findall(rb"[\w.$-]+|\s+|.", data, re.DOTALL)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, other = rng.randrange(len(tokens) or 1), rng.randrange(len(tokens) or 1)
        length = rng.choice((1, 1, 1, 2, 5, 20))
        tokens[at : at + rng.choice((0, 1, length))] = rng.choice(
            ([], tokens[other : other + length], [rng.choice(_EDGE_WORDS)])
        )
    return b"".join(tokens)


def fuzz(use, samples, rounds, mutate=mutate_bytes, seed=0):
    """Call `use(mutant)` on `rounds * SCALE` mutants. Return how many it took and refused."""
    rng = random.Random(seed)
    taken = refused = 0
    with _memory_cap():
        for number in range(rounds * SCALE):
            mutant = mutate(rng.choice(samples), rng)
            faulthandler.dump_traceback_later(SECONDS_PER_INPUT, exit=True, file=2)
            try:
                use(mutant)
                taken += 1
            except BlockfreqError:
                refused += 1
            except Exception as error:
                error.add_note(f"mutant {number} of seed {seed}: {mutant[:4000]!r}")
                raise
            finally:
                faulthandler.cancel_dump_traceback_later()
    print(f"fuzzed {taken + refused} inputs: {taken} read, {refused} refused")
    return taken, refused


@contextmanager
def _memory_cap():
    """Make a huge allocation fail the test with MemoryError, and not the machine."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as status:
            in_use = int(status.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_MEMORY, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
