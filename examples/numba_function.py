"""Which lines of a Numba function does LLVM believe to be hot?

pip install numba
python examples/numba_function.py
"""

import numba
import numpy as np

import blockfreq as bf


@numba.njit(debug=True)  # with debug=True, the IR knows its Python lines
def longest_run(values):
    best = length = 0
    for value in values:
        if value == 0:
            length = 0
        else:
            length += 1
            best = max(best, length)
    return best


longest_run(np.array([1, 0, 2, 3]))  # Numba compiles on the first call
[signature] = longest_run.signatures
module = bf.load(longest_run.inspect_llvm(signature))

# The module also holds wrappers, such as cpython::__main__::longest_run.
symbol = longest_run.overloads[signature].fndesc.mangled_name
for loop in bf.analyze(module[symbol]).loops:
    print(f"loop at {loop.header.location}: {loop.trips:.0f} trips, by LLVM's guess")
print(bf.hot(module, by="line", roots=symbol, top=5))
