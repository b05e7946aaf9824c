/*
 * The seccomp filter. It stops the daemon only at the calls that matter, so every other runs at full speed.
 *
 * The stops go to ptrace. Seccomp's own notifications are a little faster, but they make writes fail with EINTR, which
 * no disk would do, and they cannot see a call's result.
 */

#include "tracker.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

/* From linux/fs.h, which clashes with libc's headers. */
enum { CLONE_FILE = 0x40049409, CLONE_RANGE = 0x4020940d };

static const int DATA_CALLS[] = {
    SYS_write,  SYS_writev,    SYS_pwrite64,  SYS_pwritev,   SYS_pwritev2,        SYS_sendfile,
    SYS_splice, SYS_ftruncate, SYS_fallocate, SYS_fsync,     SYS_copy_file_range, SYS_fdatasync,
    SYS_sync,   SYS_syncfs,    SYS_io_submit, SYS_io_uring_setup,
};
static const int NAME_CALLS[] = {
    SYS_open,    SYS_openat, SYS_openat2, SYS_creat,    SYS_truncate,  SYS_mkdir,
    SYS_mkdirat, SYS_link,   SYS_linkat,  SYS_symlink,  SYS_symlinkat, SYS_unlink,
    SYS_unlinkat, SYS_rmdir, SYS_rename,  SYS_renameat, SYS_renameat2,
};

handler *handlers[MAX_CALLS];
static struct sock_filter program[256];
static unsigned short length;

#define ADD(instruction) (program[length++] = (struct sock_filter)instruction)
#define LOAD(field) ADD(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field)))
#define RETURN(action) ADD(BPF_STMT(BPF_RET | BPF_K, action))

static void always(int call, handler *begin) {
  handlers[call] = begin;
  ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
  RETURN(SECCOMP_RET_TRACE);
}

/* For the call whose argument, in the bits of the mask, has that value. With no handler, it is not supported. */
static void when(int call, int place, uint32_t mask, uint32_t value, handler *begin) {
  handlers[call] = begin;
  ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 5));
  ADD(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + place * sizeof(uint64_t)));
  ADD(BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask));
  ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1));
  RETURN(begin ? SECCOMP_RET_TRACE : SECCOMP_RET_ERRNO | EOPNOTSUPP);
  LOAD(nr);
}

void build_filter(bool disk, bool clock) {
  LOAD(arch);
  ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0));
  RETURN(SECCOMP_RET_TRACE);
  LOAD(nr);
  if (disk) {
    for (size_t i = 0; i < sizeof DATA_CALLS / sizeof(int); i++) always(DATA_CALLS[i], begin_data_call);
    for (size_t i = 0; i < sizeof NAME_CALLS / sizeof(int); i++) always(NAME_CALLS[i], begin_name_call);
    always(SYS_msync, begin_mapping_call);
    when(SYS_mmap, 3, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED, begin_mapping_call);
    when(SYS_mprotect, 2, PROT_WRITE, PROT_WRITE, begin_mapping_call);
    /* As on a file system with no reflinks. The caller then copies the bytes. */
    when(SYS_ioctl, 1, ~0u, CLONE_FILE, NULL);
    when(SYS_ioctl, 1, ~0u, CLONE_RANGE, NULL);
  }
  if (clock) {
    always(SYS_gettimeofday, begin_clock_call);
    always(SYS_time, begin_clock_call);
    when(SYS_clock_gettime, 0, ~0u, CLOCK_REALTIME, begin_clock_call);
    when(SYS_clock_gettime, 0, ~0u, CLOCK_REALTIME_COARSE, begin_clock_call);
    when(SYS_clock_gettime, 0, ~0u, CLOCK_TAI, begin_clock_call);
    when(SYS_futex, 1, FUTEX_CLOCK_REALTIME, FUTEX_CLOCK_REALTIME, begin_clock_call);
    when(SYS_clock_nanosleep, 1, TIMER_ABSTIME, TIMER_ABSTIME, begin_clock_call);
    when(SYS_timer_settime, 1, TIMER_ABSTIME, TIMER_ABSTIME, begin_clock_call);
    when(SYS_timerfd_settime, 1, TIMER_ABSTIME, TIMER_ABSTIME, begin_clock_call);
  }
  RETURN(SECCOMP_RET_ALLOW);
}

void install_filter(void) {
  struct sock_fprog filter = {length, program};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) < 0) {
    die("this system does not allow a seccomp filter");
  }
}
