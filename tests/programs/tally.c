// Counts its own branches: each SEEN(n) prints, at the end, how often it ran.
#include <stdio.h>
#include <string.h>

static long seen[32];
__attribute__((noinline)) void note(int line) { seen[line]++; }
#define SEEN(n) note(n)

static unsigned state = 1;
static unsigned draw(void) { return (state = state * 1103515245u + 12345u) >> 16; }

__attribute__((noinline)) static int twice(int x) { SEEN(0); return 2 * x; }
__attribute__((noinline)) int negate(int x) { SEEN(1); return -x; }

__attribute__((noinline)) static int classify(unsigned x) {
  SEEN(2);
  switch (x % 11) {
  case 0: case 3: case 7: SEEN(3); return draw();
  case 1: SEEN(4); // fall through
  case 2: if (x & 64) { SEEN(5); state++; } break;
  case 9: break;
  default: if (__builtin_expect(x % 50 == 0 && x > 9000, 0)) { SEEN(6); return 7; }
  }
  return x > 20000 ? x : 3;
}

// Two ways into one cycle make it irreducible.
__attribute__((noinline)) int tangle(unsigned x) {
  if (x & 1) goto odd;
even:
  SEEN(7);
  if (draw() % 5 == 0) return 0;
odd:
  SEEN(8);
  if (draw() % 7) goto even;
  return 1;
}

__attribute__((noinline)) int interpret(int steps) {
  static void *const table[] = {&&add, &&shift, &&skip};
  int total = 0;
add:
  SEEN(9);
  total += steps;
  if (--steps <= 0) return total;
  goto *table[draw() % 3];
shift:
  SEEN(10);
  total >>= 1;
  if (total & 2) goto add;
skip:
  SEEN(11);
  goto *table[draw() % 2];
}

int main(void) {
  int (*volatile chosen)(int);
  char from[64] = {1}, to[64] = {0};
  for (int round = 0; round < 3000; round++) {
    unsigned x = draw();
    chosen = round % 4 ? twice : negate;
    state += chosen(classify(x)) + tangle(x);
    for (unsigned k = x % 4; k; k--) {
      SEEN(12);
      if (draw() % 3 == 0) continue;
      memcpy(to, from, x % 64);
      if (memcmp(to + 1, from, k) && draw() % 2) { SEEN(13); break; }
      from[k]++;
    }
    if (round % 100 == 0) state += interpret(20);
  }
  for (int n = 0; n < 14; n++) printf("%d %ld\n", n, seen[n]);
  return 0;
}
