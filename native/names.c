/* The calls that take a path: those that change a directory, and those that open or truncate a file. */

#include "tracker.h"

/* A name in a directory, and what it stands for now. */
struct entry {
  char directory[sizeof((struct file *)0)->id];
  struct file file; /* Its `id` is empty if the name is free. */
  char kept[PATH_MAX + 32];
};

/* `path` is cut in two. */
static bool find_entry(char *path, struct entry *entry) {
  for (char *end = path + strlen(path) - 1; *end == '/'; end--) *end = 0;
  char *name = strrchr(path, '/');
  *name++ = 0;
  struct file *file = &entry->file;
  int directory = file_at(path, file);
  if (directory < 0) return false;
  bool fits = S_ISDIR(file->stat.stx_mode) && strlen(file->path) + strlen(name) + 1 < sizeof file->path;
  if (fits) {
    strcpy(entry->directory, file->id);
    strcat(strcat(file->path, "/"), name);
    file->inside = is_inside(file->path);
    if (!describe(directory, name, AT_SYMLINK_NOFOLLOW, file)) {
      *file->id = 0;
      memset(&file->stat, 0, sizeof file->stat);
    }
    *entry->kept = 0;
  }
  close(directory);
  return fits;
}

static bool entry_at(const struct thread *thread, int directory, int place, struct entry *entry) {
  char path[2 * PATH_MAX];
  return path_at(thread, directory, argument(thread, place), path) && find_entry(path, entry);
}

/* A file that is about to lose its name gets another in limbo, from where it can be brought back. */
static void keep(const struct thread *thread, struct entry *entry) {
  static unsigned long count;
  if (!*entry->file.id || S_ISDIR(entry->file.stat.stx_mode)) return;
  do snprintf(entry->kept, sizeof entry->kept, "%s/%d-%lu", limbo, getpid(), count++);
  while (access(entry->kept, F_OK) == 0);
  if (link(entry->file.path, entry->kept) == 0) return;
  blind(thread, entry->file.path, "unlinkable");
  *entry->kept = 0;
}

#define FIELDS(entry)                                                                                                  \
  (entry)->directory, (entry)->file.path, (entry)->file.id, (entry)->kept, (int64_t)(entry)->file.stat.stx_mode,       \
      (int64_t)(entry)->file.stat.stx_uid, (int64_t)(entry)->file.stat.stx_gid, (int64_t)(entry)->file.stat.stx_size

static int take_turn(struct thread *thread) {
  thread->journaled = true;
  turn = thread->tid;
  return AWAIT;
}

static int begin_creation(struct thread *thread, int directory, int place) {
  struct entry entry;
  if (!entry_at(thread, directory, place, &entry) || !entry.file.inside || *entry.file.id) return PASS;
  int error = strike(thread, CREATES, -1, &entry.file);
  if (error || !control->recording) return error;
  record(thread, NULL, 0, "name", "sssssdddd", "creation", FIELDS(&entry));
  return take_turn(thread);
}

static int begin_removal(struct thread *thread, int directory, int place) {
  struct entry entry;
  if (!control->recording || !entry_at(thread, directory, place, &entry)) return PASS;
  if (!entry.file.inside || !*entry.file.id) return PASS;
  keep(thread, &entry);
  record(thread, NULL, 0, "name", "sssssdddd", "removal", FIELDS(&entry));
  return take_turn(thread);
}

static int begin_rename(struct thread *thread, int from_directory, int from_place, int to_directory, int to_place) {
  struct entry from, to;
  if (!control->recording || !entry_at(thread, from_directory, from_place, &from) || !*from.file.id) return PASS;
  if (!entry_at(thread, to_directory, to_place, &to)) return PASS;
  if (from.file.inside != to.file.inside) blind(thread, from.file.inside ? from.file.path : to.file.path, "moved");
  if (!from.file.inside || !to.file.inside) return PASS;
  bool swaps = thread->regs.orig_rax == SYS_renameat2 && argument(thread, 4) & RENAME_EXCHANGE;
  keep(thread, &to);
  record(thread, NULL, 0, "name", "sssssddddssssdddd", swaps ? "exchange" : "rename", FIELDS(&to), FIELDS(&from));
  return take_turn(thread);
}

/* `size` is what the call truncates the file to, or -1. */
static int begin_open(struct thread *thread, int directory, int place, int flags, int64_t size) {
  if (flags & (O_PATH | O_DIRECTORY)) return PASS;
  if (turn && (flags & O_CREAT || size >= 0)) return QUEUE;
  char path[2 * PATH_MAX];
  struct file file;
  if (!path_at(thread, directory, argument(thread, place), path)) return PASS;
  int fd = file_at(path, &file);
  if (fd < 0) return flags & O_CREAT ? begin_creation(thread, directory, place) : PASS;
  bool reads = (flags & O_ACCMODE) != O_WRONLY && size < 0 && S_ISREG(file.stat.stx_mode) && file.stat.stx_size > 0;
  if (reads && !file.inside && control->recording) record(thread, NULL, 0, "read-outside", "s", file.id);
  int step = begin_resize(thread, -1, &file, size);
  close(fd);
  return step == AWAIT ? take_turn(thread) : step;
}

static int begin_open_with(struct thread *thread, int directory, int place, int flags) {
  return begin_open(thread, directory, place, flags, flags & O_TRUNC ? 0 : -1);
}

int begin_name_call(struct thread *thread) {
  int first = argument(thread, 0), second = argument(thread, 1), third = argument(thread, 2);
  uint64_t flags; /* The first field of an open_how. */
  switch (thread->regs.orig_rax) {
  case SYS_open: return begin_open_with(thread, AT_FDCWD, 0, second);
  case SYS_openat: return begin_open_with(thread, first, 1, third);
  case SYS_openat2:
    return peek(thread, argument(thread, 2), &flags, sizeof flags) ? begin_open_with(thread, first, 1, flags) : PASS;
  case SYS_creat: return begin_open_with(thread, AT_FDCWD, 0, O_CREAT | O_WRONLY | O_TRUNC);
  case SYS_truncate: return begin_open(thread, AT_FDCWD, 0, O_WRONLY, argument(thread, 1));
  }
  if (turn) return QUEUE;
  switch (thread->regs.orig_rax) {
  case SYS_mkdir: return begin_creation(thread, AT_FDCWD, 0);
  case SYS_mkdirat: return begin_creation(thread, first, 1);
  case SYS_link:
  case SYS_symlink: return begin_creation(thread, AT_FDCWD, 1);
  case SYS_linkat: return begin_creation(thread, third, 3);
  case SYS_symlinkat: return begin_creation(thread, second, 2);
  case SYS_unlink:
  case SYS_rmdir: return begin_removal(thread, AT_FDCWD, 0);
  case SYS_unlinkat: return begin_removal(thread, first, 1);
  case SYS_rename: return begin_rename(thread, AT_FDCWD, 0, AT_FDCWD, 1);
  default: return begin_rename(thread, first, 1, third, 3);
  }
}
