// Answers lines of "operation a b c d" with LLVM's own number classes.
#include "llvm/Support/BlockFrequency.h"
#include "llvm/Support/BranchProbability.h"
#include "llvm/Support/ScaledNumber.h"
#include "llvm/Support/raw_ostream.h"
#include <cstdio>

using namespace llvm;
using Scaled = ScaledNumber<uint64_t>;

static BranchProbability raw(long n) {
  return n < 0 ? BranchProbability::getUnknown() : BranchProbability::getRaw(n);
}

int main() {
  char name[16];
  unsigned long a, c;
  long b, d;
  while (scanf("%15s %lu %ld %lu %ld", name, &a, &b, &c, &d) == 5) {
    StringRef op(name);
    if (op == "scaled") {
      Scaled x(a, b), y(c, d);
      for (Scaled z : {x, x + y, x - y, x * y, x / y, x << d})
        outs() << z.toString(0) << ' ' << z.toString(5) << ' ' << z.toString() << ' ';
      outs() << (x < y) << ' ' << (x == y) << ' ' << x.toInt<uint64_t>() << ' ' << x.scale(c);
    } else if (op == "ratio") {
      outs() << BranchProbability::getBranchProbability(a, c);
    } else if (op == "probability") {
      BranchProbability p = raw(b), q = raw(d);
      outs() << p + q << ' ' << p - q << ' ' << p * q << ' ' << std::min(p, q) / std::max(p, q)
             << ' ' << p * uint32_t(c) << ' ' << p / uint32_t(c) << ' ' << p.getCompl() << ' '
             << p.scale(a) << ' ' << q.scaleByInverse(a) << ' '
             << (BlockFrequency(a) / q).getFrequency();
    } else if (op == "normalize") {
      BranchProbability list[] = {raw(a), raw(b), raw(c), raw(d)};
      BranchProbability::normalizeProbabilities(list);
      outs() << list[0] << ' ' << list[1] << ' ' << list[2] << ' ' << list[3];
    }
    outs() << '\n';
  }
}
