// Leaves functions in every way but by returning: exceptions, longjmp, suspension and exit.
#include <coroutine>
#include <csetjmp>
#include <cstdlib>

static unsigned state = 1;
static unsigned draw() { return (state = state * 1103515245u + 12345u) >> 16; }
static std::jmp_buf recovery;

struct Guard {
  [[gnu::noinline]] ~Guard() { state += 3; }
};
struct Step {
  virtual void take() { if (draw() % 9 == 0) throw 1; }
};
struct Jump : Step {
  void take() override { if (draw() % 3 == 0) std::longjmp(recovery, 1); }
};

[[gnu::noinline]] void walk(Step *step, int steps) {
  for (int k = 0; k < steps; k++) {
    if (draw() % 4) step->take();
    else if (draw() % 2) [[unlikely]] state++;
  }
  if (state % 5) step->take();
}

[[gnu::noinline]] int guarded(Step *step) {
  static Guard once;
  Guard guard;
  try {
    walk(step, 6);
    walk(step, 2);
  } catch (int) {
    if (draw() % 2) throw 2.0;
    return 1;
  }
  return 0;
}

[[gnu::noinline]] void jump_about(Step *step) {
  volatile int tries = 0;
  if (setjmp(recovery)) state += 7;
  if (++tries < 20) walk(step, 9);
}

struct Generator {
  struct promise_type {
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(unsigned value) { state += value; return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

Generator odd_numbers(int count) {
  for (int k = 0; k < count; k++)
    if (draw() % 2) co_yield k;
}

[[gnu::noinline]] void finish(int round) {
  if (round == 400) std::exit(0);
}

int main() {
  Step step;
  Jump jump;
  for (int round = 0;; round++) {
    try {
      state += guarded(&step);
    } catch (double) {
      jump_about(&jump);
    }
    Generator numbers = odd_numbers(8);
    for (unsigned k = draw() % 7; k && !numbers.handle.done(); k--) numbers.handle.resume();
    if (round % 3) numbers.handle.destroy();
    finish(round);
  }
}
