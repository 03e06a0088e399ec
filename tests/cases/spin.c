// Spends its time in two functions, one of which is inlined, and in the C library.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned mix(unsigned x) {
  x ^= x >> 7;
  return x * 2654435761u % 1000003u;
}

__attribute__((noinline)) unsigned heavy(unsigned x, int rounds) {
  for (int i = 0; i < rounds; i++)
    x = mix(x + i);
  return x;
}

__attribute__((noinline)) unsigned light(unsigned x, int rounds) {
  for (int i = 0; i < rounds; i++)
    x = __builtin_expect(i % 4 != 0, 0) ? x * 31 + i : x % 999983u;
  return x;
}

int main(int argc, char **argv) {
  static char text[1 << 16];
  unsigned sum = 0;
  for (int i = argc > 1 ? atoi(argv[1]) : 2000; i > 0; i--) {
    sum = light(heavy(sum, 10000), 10000);
    memset(text, 'a' + sum % 26, sizeof text - 1);
    sum += strspn(text, "abcdefghijklmnopqrstuvwxyz");
  }
  printf("%u\n", sum);
  return 0;
}
