// An irreducible cycle, a select, an indirect call, top-level assembly and a float without a short
// decimal form. `walk` runs 100 times, `odd` 250 times and `even` 300 times.
__asm__(".globl marker\nmarker = 1");
volatile float level;
__attribute__((noinline)) void even(void) { level += 0.123456789f; }
__attribute__((noinline)) void odd(void) { level = level > 9 ? 0 : __builtin_inff(); }
void (*volatile step)(void) = odd;

__attribute__((noinline)) static void walk(int n) {
  if (n & 1) goto second;
first:
  even();
  if (--n < 0) return;
second:
  step();
  if (--n >= 0) goto first;
}

int main(void) {
  for (int n = 0; n < 100; n++) walk(n % 10);
}
