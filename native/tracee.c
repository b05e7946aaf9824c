/* Looks into a stopped thread: its arguments, its memory, and the files that its descriptors and paths stand for. */

#include "tracker.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>

uint64_t argument(const struct thread *thread, int place) {
  const struct user_regs_struct *regs = &thread->regs;
  return (uint64_t[]){regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}[place];
}

/* A thread that has just been killed is closed to us too, but it is no longer stopped. */
static bool denied(const struct thread *thread) {
  struct user_regs_struct regs;
  if ((errno == EACCES || errno == EPERM) && ptrace(PTRACE_GETREGS, thread->tid, 0, &regs) == 0) {
    blind(thread, "", "hidden");
  }
  return false;
}

bool peek(const struct thread *thread, uint64_t address, void *into, size_t size) {
  struct iovec ours = {into, size}, theirs = {(void *)address, size};
  ssize_t got = process_vm_readv(thread->tid, &ours, 1, &theirs, 1, 0);
  return got < 0 ? denied(thread) : (size_t)got == size;
}

bool poke(const struct thread *thread, uint64_t address, const void *from, size_t size) {
  struct iovec ours = {(void *)from, size}, theirs = {(void *)address, size};
  return process_vm_writev(thread->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* Spells the thread's path so that it means the same here. `path` has room for twice PATH_MAX. */
bool path_at(const struct thread *thread, int directory, uint64_t address, char *path) {
  char given[PATH_MAX];
  size_t length = 0;
  do {
    /* The next page may not be mapped. */
    size_t size = PAGE_SIZE - (address + length) % PAGE_SIZE;
    if (size > sizeof given - length) size = sizeof given - length;
    if (size == 0 || !peek(thread, address + length, given + length, size)) return false;
    length += size;
  } while (!memchr(given, 0, length));
  if (strncmp(given, "/proc/self/", 11) == 0) sprintf(path, "/proc/%d/%s", thread->tid, given + 11);
  else if (strncmp(given, "/dev/fd/", 8) == 0) sprintf(path, "/proc/%d/fd/%s", thread->tid, given + 8);
  else if (*given == '/') sprintf(path, "/proc/%d/root%s", thread->tid, given);
  else if (directory == AT_FDCWD) sprintf(path, "/proc/%d/cwd/%s", thread->tid, given);
  else sprintf(path, "/proc/%d/fd/%d/%s", thread->tid, directory, given);
  return *given != 0;
}

bool is_inside(const char *path) {
  for (char **root = roots; *root; root++) {
    size_t length = strlen(*root);
    if (strncmp(path, *root, length) == 0 && (path[length] == '/' || path[length] == 0)) return true;
  }
  return false;
}

/* Fills in `stat` and `id`. */
bool describe(int directory, const char *name, int flags, struct file *file) {
  struct statx *stat = &file->stat;
  /* Asking for the times of change would have the kernel log a finer one at the next write, which slows a sync. */
  if (statx(directory, name, flags, (STATX_BASIC_STATS | STATX_BTIME) & ~(STATX_MTIME | STATX_CTIME), stat) < 0) {
    return false;
  }
  long long birth = stat->stx_btime.tv_sec * 1000000000LL + stat->stx_btime.tv_nsec;
  sprintf(file->id, "%lu:%llu:%lld", makedev(stat->stx_dev_major, stat->stx_dev_minor), stat->stx_ino, birth);
  return true;
}

/* Whether `link` leads to a regular file or a directory, other than the daemon's own output. */
static bool follow(struct file *file) {
  static struct file output;
  if (!*output.id) describe(STDOUT_FILENO, "", AT_EMPTY_PATH, &output);
  ssize_t length = readlink(file->link, file->path, sizeof file->path - 1);
  if (length < 0) return false;
  errno = 0;
  file->path[length] = 0;
  if (*file->path != '/' || !describe(AT_FDCWD, file->link, 0, file)) return false;
  file->inside = is_inside(file->path);
  return (S_ISREG(file->stat.stx_mode) || S_ISDIR(file->stat.stx_mode)) && strcmp(file->id, output.id) != 0;
}

bool file_of(const struct thread *thread, int fd, struct file *file) {
  sprintf(file->link, "/proc/%d/fd/%d", thread->tid, fd);
  return follow(file) || denied(thread);
}

/* Gives a descriptor, which keeps the file's `link` good until the caller closes it, or -1. */
int file_at(const char *path, struct file *file) {
  int fd = open(path, O_PATH);
  if (fd < 0) return -1;
  sprintf(file->link, "/proc/self/fd/%d", fd);
  if (follow(file)) return fd;
  close(fd);
  return -1;
}

static bool read_start(const char *path, char *text, size_t size) {
  int fd = open(path, O_RDONLY);
  if (fd < 0) return false;
  ssize_t length = read(fd, text, size - 1);
  close(fd);
  text[length < 0 ? 0 : length] = 0;
  return length > 0;
}

bool position_of(const struct thread *thread, int fd, int64_t *position, int *flags) {
  char path[48], text[96];
  sprintf(path, "/proc/%d/fdinfo/%d", thread->tid, fd);
  return read_start(path, text, sizeof text) && sscanf(text, "pos: %ld flags: %o", position, flags) == 2;
}

pid_t process_of(struct thread *thread) {
  if (thread->process) return thread->process;
  char path[32], text[256], *line;
  sprintf(path, "/proc/%d/status", thread->tid);
  if (read_start(path, text, sizeof text) && (line = strstr(text, "\nTgid:"))) thread->process = atoi(line + 6);
  return thread->process;
}
