"""Hold the shares of `hot` against those of `perf report`, on one recording.

    python benchmarks/perf_shares.py perf.data FILE... [OPTIONS]

All after the recording goes to `blockfreq hot`.
"""

import json
import re
import sys
from collections import Counter

from measure import BLOCKFREQ, run


def main():
    data, *arguments = sys.argv[1:]
    options = ["--stdio", "--no-children", "-g", "none", "--no-demangle", "--sort=sym"]
    report = run("perf", "report", "-i", data, *options, capture_output=True, text=True).stdout
    theirs, ours = Counter(), Counter()
    for percent, name in re.findall(r"([\d.]+)%  \[.\] (\S+)", report):
        theirs["[unknown]" if name.startswith("0x") else name] += float(percent)
    hot = run(*BLOCKFREQ, "hot", "-p", data, "--format=json", *arguments, capture_output=True)
    for spot in json.loads(hot.stdout)["spots"]:
        ours[spot["function"]] += 100 * spot["share"]
    worst = max(ours | theirs, key=lambda name: abs(ours[name] - theirs[name]))
    difference = abs(ours[worst] - theirs[worst])
    print(f"Of {len(theirs)} functions, {worst} differs most, by {difference:.2f} points")


if __name__ == "__main__":
    main()
