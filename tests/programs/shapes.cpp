// The shapes that a back end must carry: a jump table, exceptions, irreducible flow, a tail call
// and a call by pointer. It has no headers, so that it compiles for any target.
#define NOINLINE __attribute__((noinline))

volatile int sink;

struct Guard {
  ~Guard() { sink = 0; }
};

NOINLINE void may_throw(int value) {
  if (value % 10 == 3) throw value;
  sink = value;
}

extern "C" NOINLINE int catches(int value) {
  try {
    Guard guard;
    may_throw(value);
  } catch (int) {
    return 1;
  }
  return 0;
}

extern "C" NOINLINE void dispatch(int code) {
  switch (code) {
  case 0: sink = sink + 3; break;
  case 1: sink = sink * 5; break;
  case 2:
  case 5: sink = sink ^ 7; break;
  case 3: sink = sink >> 1; break;
  case 4: sink = -sink; break;
  case 6: sink = sink & 9; break;
  }
}

extern "C" NOINLINE void irreducible(int left) {
  if (left & 1) goto second;
first:
  sink = sink + 1;
  if (--left <= 0) return;
second:
  sink = sink * 3;
  if (--left > 0) goto first;
}

extern "C" NOINLINE void tail_calls(int code) {
  if (code & 8) dispatch(code & 7);
}

void (*volatile by_pointer)(int) = irreducible;

int main() {
  int caught = 0;
#pragma clang loop unroll(disable)
  for (int round = 0; round < 160; round++) {
    caught += catches(round);
    tail_calls(round);
    by_pointer(round % 7);
  }
  return caught != 16;
}
