// Counts the commas in a text that is nearly all commas, so its hint is wrong.
static volatile int commas, others;

__attribute__((noinline)) static void comma(void) { commas++; }
__attribute__((noinline)) static void other(void) { others++; }

__attribute__((noinline)) void scan(int c) {
  if (__builtin_expect(c == ',', 0))
    comma();
  else
    other();
}

int main(void) {
  for (volatile int i = 0; i < 1000; i++)
    scan(i % 10 ? ',' : 'x');
}
