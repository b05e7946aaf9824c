/* The tracer's loop: it waits for a thread to stop, sees to its call, and lets it go on. */

#include "tracker.h"

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

enum { TICK_MICROS = 1000 };

pid_t turn;
static struct thread *threads;
static size_t count, room;

static int64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct thread *thread_of(pid_t tid) {
  for (size_t i = 0; i < count; i++) {
    if (threads[i].tid == tid) return &threads[i];
  }
  if (count == room && !(threads = realloc(threads, (room = 2 * room + 16) * sizeof *threads))) die("realloc");
  threads[count] = (struct thread){.tid = tid};
  return &threads[count++];
}

static void forget(pid_t tid) {
  struct thread *thread = thread_of(tid);
  *thread = threads[--count];
  if (turn == tid) turn = 0;
}

static int step_for(struct thread *thread) {
  if (thread->regs.cs != USER64_CS) {
    blind(thread, "", "32-bit");
    return PASS;
  }
  uint64_t call = thread->regs.orig_rax;
  return call < MAX_CALLS && handlers[call] ? handlers[call](thread) : PASS;
}

static void begin_call(struct thread *thread) {
  thread->state = FREE;
  thread->kinds = 0;
  thread->journaled = thread->redirected = false;
  if (ptrace(PTRACE_GETREGS, thread->tid, 0, &thread->regs) < 0) return;
  int step = step_for(thread);
  if (step < 0 || step == ANSWER) {
    /* The kernel skips a call with this number, and leaves the result as it is. */
    thread->regs.orig_rax = -1;
    thread->regs.rax = step < 0 ? step : thread->result;
    ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->regs);
  }
  thread->state = step == QUEUE ? QUEUED : step == AWAIT ? IN_CALL : FREE;
  if (step != QUEUE) ptrace(step == AWAIT ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0, 0);
}

/* A call counts as done only once its thread goes on, so a sync that is held at a power loss has promised nothing. */
static void release_if_due(struct thread *thread) {
  if (thread->kinds & SYNCS && control->stall == 1) {
    control->stalled = 1;
    return;
  }
  if (thread->kinds & (WRITES | SYNCS) && now_ms() < thread->held_at_ms + control->delay_ms) return;
  if (thread->kinds & SYNCS && control->stall > 1) control->stall--;
  if (thread->journaled) record_result(thread);
  if (turn == thread->tid) turn = 0;
  thread->state = FREE;
  ptrace(PTRACE_CONT, thread->tid, 0, 0);
}

static void end_call(struct thread *thread) {
  struct user_regs_struct regs;
  if (ptrace(PTRACE_GETREGS, thread->tid, 0, &regs) < 0) return;
  if (thread->redirected) {
    regs.rdx = thread->regs.rdx;
    regs.r10 = thread->regs.r10;
    ptrace(PTRACE_SETREGS, thread->tid, 0, &regs);
  }
  thread->result = regs.rax;
  thread->held_at_ms = now_ms();
  thread->state = HELD;
}

/* The thread that made the call has taken its process's id, and the others are gone. */
static void end_exec(pid_t tid, bool hides_vdso) {
  unsigned long former;
  if (ptrace(PTRACE_GETEVENTMSG, tid, 0, &former) == 0) forget(former);
  forget(tid);
  struct thread *thread = thread_of(tid);
  if (hides_vdso && ptrace(PTRACE_GETREGS, tid, 0, &thread->regs) == 0) hide_vdso(thread);
  ptrace(PTRACE_CONT, tid, 0, 0);
}

static void see_to_stop(pid_t tid, int status, bool hides_vdso) {
  struct thread *thread = thread_of(tid);
  int signal = WSTOPSIG(status), event = status >> 16;
  if (event == PTRACE_EVENT_SECCOMP) begin_call(thread);
  else if (signal == (SIGTRAP | 0x80)) end_call(thread);
  else if (event == PTRACE_EVENT_EXEC) end_exec(tid, hides_vdso);
  /* Its process has been paused, and must stay so until SIGCONT. */
  else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) ptrace(PTRACE_LISTEN, tid, 0, 0);
  else ptrace(PTRACE_CONT, tid, 0, event ? 0 : signal);
}

static void on_tick(int signal) { (void)signal; }

/* While any thread is held, a timer keeps interrupting the wait. */
static void see_to_waiting(void) {
  static bool is_ticking;
  static size_t next;
  bool is_any_held = false;
  for (size_t i = 0; i < count; i++) {
    if (threads[i].state == HELD) release_if_due(&threads[i]);
    is_any_held |= threads[i].state == HELD;
  }
  /* The turn goes round, so that no thread starves. */
  for (size_t i = 0; i < count && !turn; i++) {
    next = next + 1 < count ? next + 1 : 0;
    if (threads[next].state == QUEUED) begin_call(&threads[next]);
  }
  if (is_any_held == is_ticking) return;
  struct timeval period = {0, (is_ticking = is_any_held) ? TICK_MICROS : 0};
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

/* It returns once the daemon has ended, and so has every thread of all that it started. */
void trace(pid_t daemon, bool hides_vdso) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL);
  record(thread_of(daemon), NULL, 0, "start", "");
  bool is_ending = false;
  for (;;) {
    int status;
    pid_t tid = waitpid(-1, &status, __WALL);
    if (tid < 0 && errno != EINTR) return;
    if (tid > 0 && !WIFSTOPPED(status)) {
      forget(tid);
      is_ending |= tid == daemon;
      /* None of these ids can have been reused, as we have not yet waited for them. */
      for (size_t i = 0; i < count && tid == daemon; i++) kill(threads[i].tid, SIGKILL);
    } else if (tid > 0 && is_ending) kill(tid, SIGKILL);
    else if (tid > 0) see_to_stop(tid, status, hides_vdso);
    if (!is_ending) see_to_waiting();
  }
}
