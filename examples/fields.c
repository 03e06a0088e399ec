// Adds up the numbers in some CSV text. One of its hints is wrong.
#include <stdio.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
#define unlikely(x) __builtin_expect(x, 0)

static char text[1 << 16];
static long rows;

NOINLINE _Noreturn static void fail(const char *at) {
  fprintf(stderr, "not ASCII at offset %td\n", at - text);
  exit(1);
}

NOINLINE static void end_row(void) { rows++; }

NOINLINE long sum_fields(const char *p) {
  long sum = 0, value = 0;
  for (char c; (c = *p); p++) {
    if (c >= '0' && c <= '9') {
      value = value * 10 + c - '0';
    } else if (unlikely(c == ',')) {
      sum += value;
      value = 0;
    } else if (c & 0x80) {
      fail(p);
    } else {
      end_row();
    }
  }
  return sum + value;
}

NOINLINE static void fill(int seed) {
  char *end = text;
  for (int field = 1; field <= 4000; field++)
    end += sprintf(end, "%d,%s", (field * 7919 + seed) % 5000, field % 12 ? "" : "\n");
}

int main(void) {
  long total = 0;
  for (int seed = 0; seed < 25; seed++) {
    fill(seed);
    total += sum_fields(text);
  }
  printf("%ld in %ld rows\n", total, rows);
}
