/* The calls that change or sync a file's content. */

#include "tracker.h"

#include <linux/aio_abi.h>
#include <sys/uio.h>

enum { SECTOR = 512, MAX_SAVED_BYTES = 256 << 20 };

/* Gives the error with which a fault fails this call, or 0. */
int strike(struct thread *thread, int kinds, int fd, const struct file *file) {
  thread->kinds = kinds;
  int error = control->full && kinds & (WRITES | CREATES) ? ENOSPC : control->failing & kinds ? EIO : 0;
  if (!error && kinds & WRITES) control->writes++;
  if (!error && kinds & SYNCS) control->syncs++;
  if (!error && !(control->delay_ms && kinds & (WRITES | SYNCS))) return 0;
  if (error == EIO) control->failing = 0;
  record(thread, NULL, 0, "struck", "ssssdd", error == EIO ? "EIO" : error ? "ENOSPC" : "delay",
         kinds & WRITES ? "write" : kinds & SYNCS ? "sync" : "creation", file->id, file->path,
         (int64_t)process_of(thread), (int64_t)fd);
  return -error;
}

/* Records a change from `from` up to `to`, with what those sectors hold now. */
static void save(struct thread *thread, const char *how, int fd, const struct file *file, int64_t from, int64_t to) {
  int64_t size = file->stat.stx_size, first = from / SECTOR * SECTOR;
  int64_t end = to >= size ? size : (to + SECTOR - 1) / SECTOR * SECTOR;
  int64_t length = end > first && from < to ? end - first : 0;
  if (length > MAX_SAVED_BYTES) {
    blind(thread, file->path, "huge");
    return;
  }
  void *old = NULL;
  if (length > 0) {
    int source = open(file->link, O_RDONLY);
    /* A killed thread's descriptors are gone, and its call will not run. */
    if (source < 0 && access(file->link, F_OK) == 0) blind(thread, file->path, "unreadable");
    if (source < 0) return;
    if (!(old = malloc(length)) || (length = pread(source, old, length, first)) < 0) die("cannot read a file");
    close(source);
  }
  record(thread, old, length, "change", "sssddddd", how, file->id, file->path, (int64_t)process_of(thread), (int64_t)fd,
         size, from, to);
  free(old);
  thread->journaled = strcmp(how, "write") != 0;
}

/* Whether it is a file of the run's. Any other is left alone, and the run is only told. */
static bool is_ours(const struct thread *thread, const struct file *file) {
  if (!S_ISREG(file->stat.stx_mode)) return false;
  if (!file->inside && control->recording) record(thread, NULL, 0, "wrote-outside", "ss", file->id, file->path);
  return file->inside;
}

static int awaited(const struct thread *thread) {
  return thread->journaled || (thread->kinds && control->delay_ms) ? AWAIT : PASS;
}

int begin_resize(struct thread *thread, int fd, const struct file *file, int64_t size) {
  if (size >= 0 && size != (int64_t)file->stat.stx_size && is_ours(thread, file) && control->recording) {
    save(thread, "resize", fd, file, size, file->stat.stx_size);
  }
  return awaited(thread);
}

int begin_sync(struct thread *thread, int fd, const struct file *file) {
  int error = file->inside ? strike(thread, SYNCS, fd, file) : 0;
  if (error) return error;
  if ((thread->journaled = control->recording)) record(thread, NULL, 0, "sync", "s", file->id);
  return awaited(thread);
}

static uint64_t vector_length(const struct thread *thread) {
  static struct iovec parts[IOV_MAX];
  uint64_t count = argument(thread, 2), length = 0;
  if (count > IOV_MAX || !peek(thread, argument(thread, 1), parts, count * sizeof *parts)) return 0;
  while (count > 0) length += parts[--count].iov_len;
  return length;
}

static int64_t offset_at(const struct thread *thread, uint64_t address) {
  int64_t offset;
  return address && peek(thread, address, &offset, sizeof offset) ? offset : -1;
}

static int begin_write(struct thread *thread) {
  long call = thread->regs.orig_rax;
  bool is_copy = call == SYS_splice || call == SYS_copy_file_range;
  int fd = argument(thread, is_copy ? 2 : 0), flags;
  struct file file;
  int64_t position;
  if (!file_of(thread, fd, &file) || !is_ours(thread, &file)) return PASS;
  if (!position_of(thread, fd, &position, &flags)) return PASS;
  bool is_vector = call == SYS_writev || call == SYS_pwritev || call == SYS_pwritev2;
  uint64_t length = is_vector ? vector_length(thread) : argument(thread, is_copy ? 4 : call == SYS_sendfile ? 3 : 2);
  if (length == 0 || (flags & O_ACCMODE) == O_RDONLY) return PASS;
  int more = call == SYS_pwritev2 ? argument(thread, 5) : 0;
  /* O_SYNC includes the bit of O_DSYNC. */
  bool is_synced = flags & O_DSYNC || more & (RWF_DSYNC | RWF_SYNC);
  int error = strike(thread, WRITES | (is_synced ? SYNCS : 0), fd, &file);
  if (error) return error;

  bool has_offset = call == SYS_pwrite64 || call == SYS_pwritev || call == SYS_pwritev2;
  int64_t offset = has_offset ? (int64_t)argument(thread, 3) : is_copy ? offset_at(thread, argument(thread, 3)) : -1;
  /* Linux appends to a file with O_APPEND whatever offset is given. */
  thread->aim = flags & O_APPEND || more & RWF_APPEND ? AT_END : offset < 0 ? AT_POSITION : AT_OFFSET;
  thread->offset = thread->aim == AT_END ? (int64_t)file.stat.stx_size : offset < 0 ? position : offset;
  thread->fd = fd;
  int64_t end = thread->offset + (length > INT_MAX ? INT_MAX : length);
  /* A copy often asks for far more than its source has. */
  int64_t most = (thread->offset > (int64_t)file.stat.stx_size ? thread->offset : (int64_t)file.stat.stx_size) + 1;
  if ((is_copy || call == SYS_sendfile) && end > most) end = most;
  if (control->recording) save(thread, is_synced ? "synced-write" : "write", fd, &file, thread->offset, end);
  return awaited(thread);
}

static int begin_allocation(struct thread *thread, int fd, const struct file *file) {
  int mode = argument(thread, 1) & ~FALLOC_FL_KEEP_SIZE;
  int64_t from = argument(thread, 2), to = from + argument(thread, 3);
  if (from < 0 || to <= from || !is_ours(thread, file)) return PASS;
  if (mode == 0) {
    int error = strike(thread, CREATES, fd, file);
    bool grows = !(argument(thread, 1) & FALLOC_FL_KEEP_SIZE) && to > (int64_t)file->stat.stx_size;
    return error ? error : grows ? begin_resize(thread, fd, file, to) : PASS;
  }
  if (mode != FALLOC_FL_PUNCH_HOLE && mode != FALLOC_FL_ZERO_RANGE) blind(thread, file->path, "fallocate");
  else if (control->recording) save(thread, "write", fd, file, from, to);
  return PASS;
}

/* Linux's own asynchronous I/O. Its requests end at no call that could be watched. */
static int begin_submission(struct thread *thread) {
  struct iocb request;
  struct file file;
  for (uint64_t i = 0, address; i < argument(thread, 1); i++) {
    if (!peek(thread, argument(thread, 2) + i * sizeof address, &address, sizeof address)) break;
    if (!peek(thread, address, &request, sizeof request)) break;
    int code = request.aio_lio_opcode;
    bool syncs = code == IOCB_CMD_FSYNC || code == IOCB_CMD_FDSYNC;
    if (!syncs && code != IOCB_CMD_PWRITE && code != IOCB_CMD_PWRITEV) continue;
    if (!file_of(thread, request.aio_fildes, &file) || !file.inside) continue;
    blind(thread, file.path, "aio");
    return strike(thread, syncs ? SYNCS : WRITES, -1, &file);
  }
  return PASS;
}

int begin_data_call(struct thread *thread) {
  int fd = argument(thread, 0);
  struct file file;
  switch (thread->regs.orig_rax) {
  case SYS_fsync:
  case SYS_fdatasync:
    return file_of(thread, fd, &file) ? begin_sync(thread, fd, &file) : PASS;
  case SYS_sync:
  case SYS_syncfs:
    if ((thread->journaled = control->recording)) record(thread, NULL, 0, "sync", "s", "");
    thread->kinds = SYNCS;
    return awaited(thread);
  case SYS_ftruncate:
    return file_of(thread, fd, &file) ? begin_resize(thread, fd, &file, argument(thread, 1)) : PASS;
  case SYS_fallocate:
    return file_of(thread, fd, &file) ? begin_allocation(thread, fd, &file) : PASS;
  case SYS_io_submit:
    return begin_submission(thread);
  case SYS_io_uring_setup:
    /* As on a kernel without it. Most programs then make ordinary calls. */
    record(thread, NULL, 0, "io_uring", "d", (int64_t)control->writes);
    return -ENOSYS;
  default:
    return begin_write(thread);
  }
}

/* Another thread's write may have moved this one along, so the record gives the furthest that it can have reached. */
void record_result(struct thread *thread) {
  int64_t end = thread->offset + thread->result, now = 0;
  struct file file;
  int flags;
  if (thread->kinds & WRITES && thread->aim == AT_POSITION) position_of(thread, thread->fd, &now, &flags);
  if (thread->kinds & WRITES && thread->aim == AT_END && file_of(thread, thread->fd, &file)) now = file.stat.stx_size;
  record(thread, NULL, 0, "result", "dd", thread->result, now > end ? now : end);
}
