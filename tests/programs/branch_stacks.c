// Branch stacks on a machine without them. Preloaded into an x86-64 program, this single-steps it
// at each tick of a timer until 32 branches were taken, and prints them as
// `perf script --show-mmap-events -F ip,brstack` would, into the file that BRANCH_STACKS names.
// With CALL_STACKS set, the program must keep frame pointers, and its call stack is printed too.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH = 32, MAX_FRAMES = 12, TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15, PAUSE_NS = 100000 };

static int out, taken, with_call_stacks;
static uintptr_t from[DEPTH], to[DEPTH], previous, code_start, code_end;
static timer_t timer;

static void pause_sampling(void) {
  struct itimerspec once = {.it_value.tv_nsec = PAUSE_NS};
  timer_settime(timer, 0, &once, NULL);
}

static int is_ours(uintptr_t address) { return code_start <= address && address < code_end; }

// A short jump can land where a longer instruction would have ended, so its opcode must tell.
static int has_jumped(uintptr_t source, uintptr_t target) {
  const uint8_t *code = (const uint8_t *)source;
  if (code[0] >> 4 == 7) return target != source + 2;
  if (code[0] == 0x0f && code[1] >> 4 == 8) return target != source + 6;
  if (code[0] == 0xc3 || code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb) return 1;
  return target < source || target > source + LONGEST_INSTRUCTION;
}

static void print_sample(uintptr_t ip, const uintptr_t *frame) {
  char text[4096], *end = text;
  end += sprintf(end, with_call_stacks ? "\t%16lx\n" : "%16lx", ip);
  for (int depth = 0; with_call_stacks && depth < MAX_FRAMES && is_ours(frame[1]); depth++) {
    end += sprintf(end, "\t%16lx\n", frame[1]);
    if (frame[0] <= (uintptr_t)frame || frame[0] > (uintptr_t)frame + (1 << 20)) break;
    frame = (const uintptr_t *)frame[0];
  }
  while (taken--) end += sprintf(end, " 0x%lx/0x%lx/P/-/-/0 ", from[taken], to[taken]);
  end += sprintf(end, with_call_stacks ? "\n\n" : "\n");
  if (write(out, text, end - text) < 0) _exit(1);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  uintptr_t ip = registers[REG_RIP];
  if (!is_ours(ip)) {
    registers[REG_EFL] &= ~TRAP_FLAG;
    pause_sampling();
  } else if (number == SIGPROF) {
    registers[REG_EFL] |= TRAP_FLAG;
    taken = 0;
  } else if (has_jumped(previous, ip)) {
    from[taken] = previous;
    to[taken] = ip;
    if (++taken == DEPTH) {
      print_sample(ip, (const uintptr_t *)registers[REG_RBP]);
      registers[REG_EFL] &= ~TRAP_FLAG;
      pause_sampling();
    }
  }
  previous = ip;
}

__attribute__((constructor)) static void start(void) {
  char line[4400], access[5], path[4096];
  uintptr_t offset;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {  // the program's own code comes first
    sscanf(line, "%lx-%lx %4s %lx %*s %*s %4095[^\n]", &code_start, &code_end, access, &offset, path);
    if (access[2] == 'x') break;
  }
  fclose(maps);
  with_call_stacks = getenv("CALL_STACKS") != NULL;
  out = open(getenv("BRANCH_STACKS"), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  dprintf(out, "PERF_RECORD_MMAP2 1/1: [%#lx(%#lx) @ %#lx 00:00 0 0]: r-xp %s\n", code_start,
          code_end - code_start, offset, path);

  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(SIGPROF, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGPROF}, &timer);
  pause_sampling();
}
