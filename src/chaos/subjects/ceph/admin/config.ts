/** The ceph.conf of a small cluster on loopback that notices faults and recovers within seconds. */

import { join } from "node:path";
import { AlibiError } from "../../../../../histories/errors.ts";
import type { Site } from "../../../subject/subject.ts";
import { KEYRING } from "./keyring.ts";
import type { Settings } from "./settings.ts";

type Options = { readonly [name: string]: string | number | boolean };

const MIB = 2 ** 20;
const MAX_SOCKET_PATH_BYTES = 107;
const DEBUGGED = ["osd", "mon"];
/** A monitor that is gone is voted out, and its clients move on, within seconds. */
const ELECTIONS: Options = {
  mon_lease: 2,
  mon_election_timeout: 2,
  mon_probe_timeout: 1,
  mon_client_hunt_interval: 1,
  mon_client_hunt_interval_max_multiple: 2,
  mon_client_ping_interval: 1,
  mon_client_ping_timeout: 4,
};

/** `monitors` has the address of each, by name. */
export function configText(site: Site<Settings>, fsid: string, monitors: ReadonlyMap<string, string>): string {
  const { folder, logLevel, settings } = site;
  const global: Options = {
    fsid,
    mon_host: [...monitors.values()].map((address) => `[${address}]`).join(" "),
    ms_bind_msgr1: false,
    public_addr: "127.0.0.1",
    cluster_addr: "127.0.0.1",
    keyring: join(folder, KEYRING),

    run_dir: folder,
    crash_dir: join(folder, "crash"),
    mon_data: join(folder, "mon.$id"),
    osd_data: join(folder, "osd.$id"),
    admin_socket: "",
    pid_file: "",
    log_file: "",
    mon_cluster_log_file: join(folder, "cluster.log"),
    mon_cluster_log_file_level: "info",
    mon_data_avail_crit: 0,
    // It must end within a lease, which a busy machine does not manage.
    mon_osd_crush_smoke_test: false,
    debug_rocksdb: "0/5",
    ...Object.fromEntries(logLevel === undefined ? [] : DEBUGGED.map((part) => [`debug_${part}`, logLevel])),

    // A fault is noticed quickly, and an OSD that is down is waited for, however often that happens.
    osd_heartbeat_interval: 1,
    osd_heartbeat_grace: 4,
    osd_mon_report_interval: 1,
    mon_osd_min_down_reporters: 1,
    mon_osd_reporter_subtree_level: "osd",
    mon_osd_adjust_heartbeat_grace: false,
    mon_osd_down_out_interval: 0,
    mon_osd_min_up_ratio: 0,
    ...(monitors.size > 1 && ELECTIONS),
    osd_max_markdown_count: 1_000_000,
    ms_initial_backoff: 0.1,
    ms_max_backoff: 1,
    objecter_tick_interval: 0.5,
    objecter_timeout: 0.5,
    osd_recovery_sleep_hdd: 0,
    // At its default, clones are trimmed slower than the workload makes them, and each backfill takes longer than the last.
    osd_snap_trim_sleep_hdd: 0,
    osd_max_backfills: 16,
    osd_crush_update_on_start: false,
    osd_class_update_on_start: false,
    osd_pool_default_pg_autoscale_mode: "off",
    // BlueStore waits out one such poll each time that it closes a device, which a start does several times.
    bdev_aio_poll_ms: 25,

    // With no manager, the audit gets a scrub by making it overdue. It must then start at the next tick.
    osd_max_scrubs: 16,
    osd_scrub_backoff_ratio: 0,
    osd_scrub_load_threshold: 10_000,
    osd_scrub_interval_randomize_ratio: 0,
    osd_deep_scrub_randomize_ratio: 0,

    // Disk and memory stay small however long the run is, and a restart has little log to replay.
    bluestore_block_size: 2048 * MIB,
    bluestore_cache_autotune: false,
    bluestore_cache_size: 64 * MIB,
    bluestore_rocksdb_options_annex: `write_buffer_size=${8 * MIB}`,
    mon_memory_autotune: false,
    rocksdb_cache_size: 32 * MIB,
    osd_op_num_shards: 1,
    ms_async_op_threads: 1,
    // A connection can be delayed only if this was set when it was made. One between OSDs is made again after a break,
    // and Ceph 16 can then fail an assertion on its queue of delayed messages. A client's is never reused.
    ...(site.faultTypes.includes("message-delays") && { ms_inject_delay_type: "client" }),
    ...settings.config,
  };
  // An OSD answers commands on its admin socket's thread, also those that come over the network.
  const osd = { admin_socket: join(folder, "osd.$id.asok") };
  if (Buffer.byteLength(osd.admin_socket) > MAX_SOCKET_PATH_BYTES) {
    throw new AlibiError("usage", `the cluster's folder has too long a path for Ceph's sockets: ${folder}`);
  }
  const own = [...monitors].map(([name, address]) => section(name, { public_addr: address }));
  return [section("global", global), ...own, section("osd", osd)].join("");
}

function section(name: string, options: Options): string {
  const lines = Object.entries(options).map(([option, value]) => `${option} = ${JSON.stringify(String(value))}\n`);
  return `[${name}]\n${lines.join("")}`;
}
