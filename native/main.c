/*
 * tracker JOURNAL CONTROL LIMBO NUMBER MODES UID GID ROOT... -- PROGRAM ARGUMENT...
 *
 * This process becomes the program, so its id, signals and exit status are the daemon's own. The tracer is split off
 * into a session of its own, where a pause or a kill of the daemon does not reach it. MODES has `d` for the disk and
 * `c` for the clock. Descriptor 3 gets `+` once the tracer has attached, `-` once the daemon's last thread has gone,
 * and otherwise what went wrong.
 */

#include "tracker.h"

#include <grp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { STATUS = 3, FIRST_ROOT = 8 };

volatile struct control *control;
const char *daemon_number, *limbo;
char **roots;

void die(const char *what) {
  dprintf(STATUS, "%s: %s", what, strerror(errno));
  _exit(1);
}

static _Noreturn void be_tracer(pid_t daemon, int link, bool skews) {
  signal(SIGPIPE, SIG_IGN);
  long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC |
                 PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  pid_t self = getpid();
  if (write(link, &self, sizeof self) < 0 || read(link, &self, sizeof self) <= 0) _exit(1);
  if (ptrace(PTRACE_SEIZE, daemon, 0, options) < 0) die("this system does not allow ptrace");
  if (write(link, &self, sizeof self) < 0) _exit(1);
  trace(daemon, skews);
  dprintf(STATUS, "-");
  _exit(0);
}

static void await_tracer(bool skews) {
  int link[2];
  pid_t daemon = getpid(), tracer;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0) die("socketpair");
  pid_t middle = fork();
  if (middle < 0) die("fork");
  if (middle == 0) {
    close(link[0]);
    setsid();
    if ((tracer = fork()) < 0) die("fork");
    if (tracer == 0) be_tracer(daemon, link[1], skews);
    _exit(0);
  }
  close(link[1]);
  waitpid(middle, NULL, 0);
  if (read(link[0], &tracer, sizeof tracer) <= 0) _exit(1);
  /* Yama lets only ancestors attach, unless it is told otherwise. Without Yama this fails, and need not work. */
  prctl(PR_SET_PTRACER, tracer);
  if (write(link[0], &tracer, sizeof tracer) < 0 || read(link[0], &tracer, sizeof tracer) <= 0) _exit(1);
}

/* The tracer takes on the daemon's user too, since root in a container may not inspect another user's processes. */
static void become(const char *uid, const char *gid) {
  if ((*uid || *gid) && geteuid() == 0 && setgroups(0, NULL) < 0) die("setgroups");
  if (*gid && setgid(strtoul(gid, NULL, 10)) < 0) die("setgid");
  if (*uid && setuid(strtoul(uid, NULL, 10)) < 0) die("setuid");
  prctl(PR_SET_DUMPABLE, 1);
}

int main(int count, char **arguments) {
  int end = FIRST_ROOT;
  while (end < count && strcmp(arguments[end], "--") != 0) end++;
  if (end + 1 >= count) {
    fputs("usage: tracker JOURNAL CONTROL LIMBO NUMBER MODES UID GID ROOT... -- PROGRAM ARGUMENT...\n", stderr);
    return 2;
  }
  arguments[end] = NULL;
  limbo = arguments[3];
  daemon_number = arguments[4];
  roots = arguments + FIRST_ROOT;
  open_journal(arguments[1]);
  int orders = open(arguments[2], O_RDWR | O_CLOEXEC);
  control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, orders, 0);
  if (control == MAP_FAILED) die("cannot map its control file");
  become(arguments[6], arguments[7]);
  bool skews = strchr(arguments[5], 'c');
  build_filter(strchr(arguments[5], 'd'), skews);
  await_tracer(skews);
  install_filter();
  dprintf(STATUS, "+");
  close(STATUS);
  execvp(arguments[end + 1], arguments + end + 1);
  fprintf(stderr, "cannot run %s: %s\n", arguments[end + 1], strerror(errno));
  return 127;
}
