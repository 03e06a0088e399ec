// Up to LLVM 20 these are constant expressions, which LLVM 22 reads as instructions and blocks.
extern int optional(int) __attribute__((weak));
extern int left[], right[];
int strcmp();
void complain(const char *) __attribute__((cold));

long on_edges(int choice, long other) {
  long result = choice ? (long)left * 3 : other;
  while (optional(choice) > 3) {
    if (optional(1)) { result = (long)left / (long)right; break; }
    if (optional(2)) { result = (long)right | 5; break; }
    result++;
  }
  if (optional) result += optional(2);
  return result;
}

// With typed pointers, a call of a function without a prototype goes through a cast.
int through_casts(char *name) {
  if (strcmp(name, "x") > 0) return optional(3);
  if (!optional(4)) ((void (*)(int *))complain)(left);
  return 0;
}
