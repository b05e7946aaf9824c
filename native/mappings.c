/* Shared mappings of files. A store through one makes no call, so it cannot be followed. */

#include "tracker.h"

#include <sys/mman.h>

/* Some file of the run's has been mapped for reading, and so could be made writable or be synced by its address. */
static bool is_any_mapped;

static int begin_mmap(struct thread *thread) {
  struct file file;
  if (!file_of(thread, argument(thread, 4), &file)) return PASS;
  is_any_mapped |= file.inside;
  if (!(argument(thread, 2) & PROT_WRITE)) return PASS;
  if (file.inside) blind(thread, file.path, "mmap");
  else if (control->recording) record(thread, NULL, 0, "wrote-outside", "ss", file.id, file.path);
  return PASS;
}

/* Finds the first of the run's files that is mapped shared in the range which the call names. */
static bool mapped_file(const struct thread *thread, struct file *file) {
  char path[32], line[PATH_MAX + 128], sharing;
  sprintf(path, "/proc/%d/maps", thread->tid);
  FILE *maps = fopen(path, "r");
  if (!maps) return false;
  uint64_t first = argument(thread, 0), end = first + argument(thread, 1), from, to;
  int fd = -1;
  while (fd < 0 && fgets(line, sizeof line, maps)) {
    if (sscanf(line, "%lx-%lx %*3c%c", &from, &to, &sharing) != 3 || from >= end) break;
    char *name = strchr(line, '/');
    if (to <= first || sharing != 's' || !name) continue;
    name[strcspn(name, "\n")] = 0;
    if (is_inside(name)) fd = file_at(name, file);
  }
  fclose(maps);
  return fd >= 0 && close(fd) == 0;
}

int begin_mapping_call(struct thread *thread) {
  long call = thread->regs.orig_rax;
  struct file file;
  if (call == SYS_mmap) return begin_mmap(thread);
  if (!is_any_mapped || !mapped_file(thread, &file)) return PASS;
  /* It syncs the file's pages, however they were written. */
  if (call == SYS_msync) return argument(thread, 2) & MS_SYNC ? begin_sync(thread, -1, &file) : PASS;
  blind(thread, file.path, "mmap");
  return PASS;
}
