/** The part of librados's C API that the clients use. Importing it loads the library, so only their process does. */

import { constants } from "node:os";
import { promisify } from "node:util";
import { AlibiError, messageOf } from "../../../../../histories/errors.ts";
import { loadDriver } from "../../../common/drivers.ts";

export type Pointer = bigint;

export const { default: koffi } = await loadDriver("koffi", () => import("koffi"));
// Connecting runs deep C++ code, and koffi's default stack for that is 128 KiB.
koffi.config({ async_stack_size: 2 ** 20 });

export const library = (() => {
  // The run sets it to the library of a developer's build.
  const built = process.env.ALIBI_LIBRADOS;
  try {
    return koffi.load(built ?? "librados.so.2");
  } catch (error) {
    const what = built ?? "librados; install the Debian package librados2";
    throw new AlibiError("not-installed", `cannot load ${what} (${messageOf(error)})`);
  }
})();

/** Pointers to results that are filled in later are plain `void *`, and take a `Buffer`, which koffi does not copy. */
const quick = (result: string, name: string, parameters: string) =>
  library.func(`${result} rados_${name}(${parameters})`);
/** For calls that wait for the cluster. They run on libuv's pool. */
const blocking = (name: string, parameters: string) =>
  promisify(quick("int", name, parameters).async) as (...args: unknown[]) => Promise<number>;
const writeStep = (name: string, parameters?: string) =>
  quick("void", `write_op_${name}`, parameters ? `void *, ${parameters}` : "void *");
const readStep = (name: string, parameters: string) => quick("void", `read_op_${name}`, `void *, ${parameters}`);

const COMMAND = "str *, size_t, void *, size_t, _Out_ void **, _Out_ size_t *, _Out_ void **, _Out_ size_t *";

export const rados = {
  create: quick("int", "create2", "_Out_ void **, str, str, uint64_t"),
  readConfig: quick("int", "conf_read_file", "void *, str"),
  setConfig: quick("int", "conf_set", "void *, str, str"),
  connect: blocking("connect", "void *"),
  shutdown: blocking("shutdown", "void *"),
  latestMap: blocking("wait_for_latest_osdmap", "void *"),
  openPool: blocking("ioctx_create", "void *, str, _Out_ void **"),
  setNamespace: quick("void", "ioctx_set_namespace", "void *, str"),

  createSnapshot: blocking("ioctx_selfmanaged_snap_create", "void *, _Out_ uint64_t *"),
  removeSnapshot: blocking("ioctx_selfmanaged_snap_remove", "void *, uint64_t"),
  setContext: quick("int", "ioctx_selfmanaged_snap_set_write_ctx", "void *, uint64_t, uint64_t *, int"),
  setReadSnapshot: quick("void", "ioctx_snap_set_read", "void *, uint64_t"),

  monCommand: blocking("mon_command", `void *, ${COMMAND}`),
  osdCommand: blocking("osd_command", `void *, int, ${COMMAND}`),
  pgCommand: blocking("pg_command", `void *, str, ${COMMAND}`),
  freeBuffer: quick("void", "buffer_free", "void *"),

  openListing: quick("int", "nobjects_list_open", "void *, _Out_ void **"),
  nextListed: blocking("nobjects_list_next", "void *, _Out_ str *, void *, void *"),
  closeListing: quick("void", "nobjects_list_close", "void *"),

  createCompletion: quick("int", "aio_create_completion2", "void *, void *, _Out_ void **"),
  statusOf: quick("int", "aio_get_return_value", "void *"),
  versionOf: quick("uint64_t", "aio_get_version", "void *"),
  releaseCompletion: quick("void", "aio_release", "void *"),

  createWrite: quick("void *", "create_write_op", "void"),
  sendWrite: quick("int", "aio_write_op_operate", "void *, void *, void *, str, void *, int"),
  releaseWrite: quick("void", "release_write_op", "void *"),
  createRead: quick("void *", "create_read_op", "void"),
  sendRead: quick("int", "aio_read_op_operate", "void *, void *, void *, str, int"),
  releaseRead: quick("void", "release_read_op", "void *"),
  sendGetxattr: quick("int", "aio_getxattr", "void *, str, void *, str, void *, size_t"),

  nextEntry: quick("int", "omap_get_next2", "void *, _Out_ void **, _Out_ void **, _Out_ size_t *, _Out_ size_t *"),
  endEntries: quick("void", "omap_get_end", "void *"),
  nextXattr: quick("int", "getxattrs_next", "void *, _Out_ str *, _Out_ void **, _Out_ size_t *"),
  endXattrs: quick("void", "getxattrs_end", "void *"),
};

/** Each copies its arguments. */
export const writing = {
  assertExists: writeStep("assert_exists"),
  cmpxattr: writeStep("cmpxattr", "str, uint8_t, str, size_t"),
  omapCmp: writeStep("omap_cmp2", "str, uint8_t, str, size_t, size_t, void *"),
  create: writeStep("create", "int, void *"),
  remove: writeStep("remove"),
  writeFull: writeStep("write_full", "str, size_t"),
  write: writeStep("write", "str, size_t, uint64_t"),
  append: writeStep("append", "str, size_t"),
  truncate: writeStep("truncate", "uint64_t"),
  zero: writeStep("zero", "uint64_t, uint64_t"),
  setxattr: writeStep("setxattr", "str, str, size_t"),
  rmxattr: writeStep("rmxattr", "str"),
  omapSet: writeStep("omap_set2", "str *, str *, size_t *, size_t *, size_t"),
  omapRm: writeStep("omap_rm_keys2", "str *, size_t *, size_t"),
  omapRmRange: writeStep("omap_rm_range2", "str, size_t, str, size_t"),
  omapClear: writeStep("omap_clear"),
};

/** The last parameter of each is where the step's own status goes. */
export const reading = {
  stat: readStep("stat", "void *, void *, void *"),
  read: readStep("read", "uint64_t, size_t, void *, void *, void *"),
  getxattrs: readStep("getxattrs", "_Out_ void **, void *"),
  omapGet: readStep("omap_get_vals2", "str, str, uint64_t, _Out_ void **, void *, void *"),
  omapGetKeys: readStep("omap_get_keys2", "str, uint64_t, _Out_ void **, void *, void *"),
  omapGetByKeys: readStep("omap_get_vals_by_keys2", "str *, size_t, size_t *, _Out_ void **, void *"),
};

export function textAt(pointer: Pointer | null, length: number): string {
  return pointer && length > 0 ? Buffer.from(koffi.decode(pointer, "uint8_t", length)).toString() : "";
}

export function errorName(status: number): string {
  return Object.entries(constants.errno).find(([, number]) => number === -status)?.[0] ?? `error ${-status}`;
}

export function must(status: number, act: string): void {
  if (status < 0) throw new Error(`cannot ${act}: ${errorName(status)}`);
}
