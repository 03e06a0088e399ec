// Every kind of condition, with counts that differ, and with hints on some.
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

volatile int sink;

struct Guard {
  ~Guard() { sink = sink + 1; }
};

static int logic(int n) {
  if (likely(n % 3 == 0) && n % 5)
    return 1;
  if (!(n % 7 == 0 || unlikely(n > 100)))
    return 2;
  bool both = n > 40 && n % 2;
  return both ? 3 : 4;
}

int loops(int n) {
  int sum = 0;
  for (int i = 0; i < n % 11; i++) {
    Guard guard;
    if (i == 7) [[unlikely]]
      break;
    if (i % 3 == 1)
      continue;
    if (n % 13 == 0)
      return sum;
    sum += i;
  }
  while (sum > 9)
    sum -= 4;
  do
    sum++;
  while (sum % 4);
  return sum > 4 ? sum : -sum;
}

int cases(int n) {
  switch (n % 9) {
  case 0:
    sink = 1;
    [[fallthrough]];
  case 1:
    if (n > 333)
      goto out;
    break;
  [[likely]] case 5:
    return 2;
  default:
    sink = 2;
  }
  if (n % 17 == 0)
    sink = 3;
out:
  return 0;
}

template <class T> T halve(T x) { return x > 77 ? x / 2 : x; }

int main(int argc, char **) {
  for (int n = 0; n < 1000 * argc; n++) {
    static int first = logic(n);
    try {
      if (n % 101 == first)
        throw n;
    } catch (int) {
      sink = 0;
    }
    sink = logic(n) + loops(n) + cases(n) + halve(n) + int(halve(n * 0.5));
  }
}
