"""How well does `hot` guess a program's ten hottest functions, without a profile?

    python benchmarks/hot_accuracy.py --program lz4 'lz4/lib/*.c lz4/programs/*.c' \\
        '-O2 -Ilz4/lib' '-9 -f input.txt /dev/null'

Each program is built and run with counters. The same IR is then ranked with that profile and
without it. Two simpler rankings show what the call graph adds: by size, and by one call of each.
"""

import argparse
import shlex
from glob import glob

import blockfreq as bf

TOP = 10


def judge(sources, flags, args):
    profile = bf.record(*sources, flags=flags, args=args, input=b"")
    modules = list(bf.load_all(*sources, flags=flags))
    measured = bf.hot(modules, profile=profile)
    share = {(spot.file, spot.function): spot.share for spot in measured}
    truth = set(list(share)[:TOP])

    size, per_call = {}, {}
    for module in modules:
        for function in module:
            blocks = bf.analyze(function).to_pandas()
            size[module.path, function.name] = blocks.instructions.sum()
            per_call[module.path, function.name] = (blocks.instructions * blocks.frequency).sum()
    rankings = [
        [(spot.file, spot.function) for spot in bf.hot(modules)],
        sorted(per_call, key=per_call.get, reverse=True),
        sorted(size, key=size.get, reverse=True),
    ]
    tops = [ranking[:TOP] for ranking in rankings]
    return len(share), [(len(truth & set(top)), sum(share.get(f, 0) for f in top)) for top in tops]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--program",
        nargs=4,
        action="append",
        required=True,
        metavar=("NAME", "SOURCES", "FLAGS", "ARGS"),
        help="a name, then three quoted lists: globs of sources, compiler flags, and arguments",
    )
    programs = parser.parse_args().program
    print(
        f"Functions shared with the measured top {TOP} (and the measured share of those chosen)\n"
    )
    print("| Program | Functions | `hot` | By one call | By size |")
    print("| --- | --- | --- | --- | --- |")
    for name, patterns, flags, args in programs:
        sources = [path for pattern in shlex.split(patterns) for path in sorted(glob(pattern))]
        count, scores = judge(sources, flags, args)
        cells = " | ".join(f"{overlap} ({share:.0%})" for overlap, share in scores)
        print(f"| {name} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
