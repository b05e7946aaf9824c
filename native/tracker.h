/*
 * The tracker follows one daemon's system calls with ptrace. Before a call changes a file or a directory, it writes to
 * the journal what is needed to take the change back. It also fails, delays or answers calls on command.
 *
 * It keeps no account of what is durable and undoes nothing: src/chaos/disk/ does both, from the journal.
 */

#define _GNU_SOURCE
#if !defined(__linux__) || !defined(__x86_64__)
#error "disk and clock faults need Linux on x64"
#endif

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

/* The run's orders, in a file that both sides write. src/chaos/disk/control.ts has the same fields. */
struct control {
  int32_t failing;       /* The next call of these kinds fails with EIO. The tracker then clears it. */
  int32_t full;          /* Writes and creations fail with ENOSPC. */
  int32_t delay_ms;      /* For each write and sync. */
  int32_t stall;         /* Syncs count it down, and at 1 they no longer return. */
  int32_t stalled;       /* Set by the tracker once one has not. */
  int32_t writes, syncs; /* Counted by the tracker. */
  int32_t skew_ms;       /* Added to the wall clock. */
  int32_t skewed_reads;  /* Set by the tracker once the daemon has seen that. */
  int32_t consumed_mib;  /* The run has read the journal up to here. */
  int32_t recording;     /* Changes and syncs go into the journal. */
};

/* The code segment of a 64-bit program. */
enum { USER64_CS = 0x33 };

/* What a call does to the disk. A write with O_SYNC is of two kinds. */
enum { WRITES = 1, SYNCS = 2, CREATES = 4 };

struct thread {
  pid_t tid, process;
  enum { FREE, QUEUED, IN_CALL, HELD } state;
  struct user_regs_struct regs; /* As the call began. */
  int kinds;
  bool journaled;               /* The journal awaits the call's result. */
  int fd;                       /* Of a write, with where it was to go. */
  int64_t offset;
  enum { AT_OFFSET, AT_POSITION, AT_END } aim;
  bool redirected;              /* An argument was replaced, and must be put back. */
  int64_t result, held_at_ms;
};

/* What to do with a call that is about to begin. It may also be minus an error number, with which the call fails. */
enum {
  PASS,
  AWAIT,  /* Stop again at its end. */
  QUEUE,  /* Ask again when it is this thread's turn. */
  ANSWER, /* Give it the thread's `result`. */
};

struct file {
  char link[48]; /* Its name in /proc. */
  char path[PATH_MAX];
  char id[80];   /* Device, inode and time of birth. */
  struct statx stat;
  bool inside;   /* It lies in one of the roots. */
};

/* main.c */
extern volatile struct control *control;
extern const char *daemon_number, *limbo;
extern char **roots;
_Noreturn void die(const char *what);

/* trace.c */
extern pid_t turn; /* The thread whose call is changing a name. Others wait, so that a path means what it meant. */
void trace(pid_t daemon, bool hides_vdso);

/* filter.c */
enum { MAX_CALLS = 512 };
typedef int handler(struct thread *);
extern handler *handlers[MAX_CALLS]; /* By the number of the call. */
void build_filter(bool disk, bool clock);
void install_filter(void);

/* journal.c */
void open_journal(const char *path);
void record(const struct thread *, const void *data, size_t size, const char *type, const char *format, ...);
void blind(const struct thread *, const char *path, const char *why);

/* tracee.c */
uint64_t argument(const struct thread *, int place);
bool peek(const struct thread *, uint64_t address, void *into, size_t size);
bool poke(const struct thread *, uint64_t address, const void *from, size_t size);
bool path_at(const struct thread *, int directory, uint64_t address, char *path);
bool is_inside(const char *path);
bool describe(int directory, const char *name, int flags, struct file *);
bool file_of(const struct thread *, int fd, struct file *);
int file_at(const char *path, struct file *);
bool position_of(const struct thread *, int fd, int64_t *position, int *flags);
pid_t process_of(struct thread *);

/* data.c */
int strike(struct thread *, int kinds, int fd, const struct file *);
int begin_resize(struct thread *, int fd, const struct file *, int64_t size);
int begin_sync(struct thread *, int fd, const struct file *);
int begin_data_call(struct thread *);
void record_result(struct thread *);

/* names.c */
int begin_name_call(struct thread *);

/* mappings.c */
int begin_mapping_call(struct thread *);

/* clock.c */
void hide_vdso(struct thread *);
int begin_clock_call(struct thread *);
