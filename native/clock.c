/* Skews the wall clock that the daemon sees. Monotonic clocks are left alone. */

#include "tracker.h"

#include <elf.h>
#include <sys/time.h>
#include <time.h>

enum { NANOS = 1000000000, RED_ZONE = 128 };
/* September 2001. No monotonic clock gets this far, which tells a deadline on the wall clock from one on those. */
static const time_t WALL_SECONDS = 1000000000;

/*
 * The vDSO tells the time with no system call. A program that is not told where it is, by the auxiliary vector on its
 * first stack, makes the calls. That holds for Go and static programs too.
 */
void hide_vdso(struct thread *thread) {
  uint64_t at = thread->regs.rsp, word;
  if (thread->regs.cs != USER64_CS || !peek(thread, at, &word, sizeof word)) return;
  /* Past the count, the arguments and the environment, each list with its null. */
  at += (word + 2) * sizeof word;
  while (peek(thread, at, &word, sizeof word) && word) at += sizeof word;
  for (at += sizeof word; peek(thread, at, &word, sizeof word) && word != AT_NULL; at += sizeof(Elf64_auxv_t)) {
    if (word == AT_SYSINFO_EHDR) poke(thread, at, &(uint64_t){AT_IGNORE}, sizeof word);
  }
}

static struct timespec shifted(struct timespec time, int64_t millis) {
  int64_t nanos = time.tv_nsec + millis % 1000 * 1000000 + NANOS;
  return (struct timespec){time.tv_sec + millis / 1000 - 1 + nanos / NANOS, nanos % NANOS};
}

static int tell_time(struct thread *thread, int64_t skew_ms) {
  long call = thread->regs.orig_rax;
  uint64_t first = argument(thread, 0), second = argument(thread, 1);
  struct timespec now;
  clock_gettime(call == SYS_clock_gettime ? (clockid_t)first : CLOCK_REALTIME, &now);
  now = shifted(now, skew_ms);
  thread->result = call == SYS_time ? now.tv_sec : 0;
  bool is_told;
  if (call == SYS_clock_gettime) is_told = poke(thread, second, &now, sizeof now);
  else if (call == SYS_time) is_told = !first || poke(thread, first, &now.tv_sec, sizeof now.tv_sec);
  else {
    struct timeval time = {now.tv_sec, now.tv_nsec / 1000};
    is_told = poke(thread, first, &time, sizeof time) &&
              (!second || poke(thread, second, &(struct timezone){0}, sizeof(struct timezone)));
  }
  if (is_told) control->skewed_reads = 1;
  return is_told ? ANSWER : PASS;
}

/* A deadline that was worked out from the skewed clock would be missed by the skew, so the kernel gets a true copy. */
static int correct_deadline(struct thread *thread, int64_t skew_ms) {
  long call = thread->regs.orig_rax;
  bool is_timer = call == SYS_timer_settime || call == SYS_timerfd_settime;
  struct itimerspec copy;
  size_t size = is_timer ? sizeof copy : sizeof copy.it_interval;
  struct timespec *deadline = is_timer ? &copy.it_value : &copy.it_interval;
  uint64_t given = argument(thread, call == SYS_futex ? 3 : 2), spare = (thread->regs.rsp - RED_ZONE - size) & ~15ul;
  if (!given || !peek(thread, given, &copy, size)) return PASS;
  if (deadline->tv_sec < WALL_SECONDS || deadline->tv_sec > LONG_MAX / 2) return PASS;
  *deadline = shifted(*deadline, -skew_ms);
  if (!poke(thread, spare, &copy, size)) return PASS;
  struct user_regs_struct regs = thread->regs;
  *(call == SYS_futex ? &regs.r10 : &regs.rdx) = spare;
  ptrace(PTRACE_SETREGS, thread->tid, 0, &regs);
  thread->redirected = true;
  return AWAIT;
}

int begin_clock_call(struct thread *thread) {
  long call = thread->regs.orig_rax;
  int64_t skew_ms = control->skew_ms;
  if (skew_ms == 0) return PASS;
  bool reads = call == SYS_clock_gettime || call == SYS_gettimeofday || call == SYS_time;
  return reads ? tell_time(thread, skew_ms) : correct_deadline(thread, skew_ms);
}
