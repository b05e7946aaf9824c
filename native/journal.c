/*
 * The journal, which all the trackers of a run append to, so that it has one order. A record is the lengths of its text
 * and of its data, in 32 bits each, and then both. The text's fields end in a zero byte: the daemon, the thread, the
 * record's type, and that type's own. src/chaos/disk/journal.ts reads them.
 */

#include "tracker.h"

#include <stdarg.h>
#include <sys/uio.h>

static int journal;
static int32_t freed_mib;

void open_journal(const char *path) {
  if ((journal = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0) die("cannot open its journal");
}

/* The format has a letter for each field: `s` for a string, `d` for an int64_t. */
void record(const struct thread *thread, const void *data, size_t size, const char *type, const char *format, ...) {
  static char text[8 * PATH_MAX];
  char *end = text + sprintf(text, "%s%c%d%c%s", daemon_number, 0, thread->tid, 0, type) + 1;
  va_list fields;
  va_start(fields, format);
  for (; *format; format++) {
    if (*format == 's') end = stpcpy(end, va_arg(fields, char *)) + 1;
    else end += sprintf(end, "%ld", va_arg(fields, int64_t)) + 1;
  }
  va_end(fields);
  uint32_t lengths[] = {end - text, size};
  struct iovec parts[] = {{lengths, sizeof lengths}, {text, lengths[0]}, {(void *)data, size}};
  errno = ENOSPC; /* The cause of a short write. */
  if (writev(journal, parts, 3) != (ssize_t)(sizeof lengths + lengths[0] + size)) die("cannot write its journal");

  int32_t consumed_mib = control->consumed_mib;
  if (consumed_mib > freed_mib) {
    /* Where the file system has no holes, the journal just grows. */
    fallocate(journal, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (int64_t)consumed_mib << 20);
    freed_mib = consumed_mib;
  }
}

/* The daemon has done something that cannot be taken back. */
void blind(const struct thread *thread, const char *path, const char *why) {
  if (control->recording) record(thread, NULL, 0, "blind", "ss", path, why);
}
