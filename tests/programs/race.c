// Threads that bump the same counters, and so lose some of their increments.
#include <pthread.h>

static volatile unsigned sink;

__attribute__((noinline)) void step(unsigned k) {
  if (k % 1000) sink = k;
}

static void *work(void *unused) {
  for (unsigned k = 0; k < 500000; k++) step(k);
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int k = 0; k < 4; k++) pthread_create(&threads[k], 0, work, 0);
  for (int k = 0; k < 4; k++) pthread_join(threads[k], 0);
  return 0;
}
