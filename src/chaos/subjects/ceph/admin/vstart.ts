/** The daemons of a cluster that Ceph's vstart.sh started in a build folder. They outlive the run. */

import { execFile } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { childEnvironment } from "../../../../environment.ts";
import { awaitStopped, identify, killFamilies, type ProcessId, signalAll } from "../../../cluster/processes.ts";
import type { Site } from "../../../subject/subject.ts";
import { type Daemons, ENV, type Member, type Osd } from "./daemons.ts";
import { idOf, isMonitor, isOsd, usage } from "./layout.ts";

const START_MILLIS = 120_000;

export interface Build {
  readonly folder: string;
  readonly conf: string;
  readonly librados: string;
  readonly bin: string;
}

export function buildIn(given: string): Build {
  const folder = resolve(given);
  const [conf, librados, bin] = ["ceph.conf", "lib/librados.so.2", "bin"].map((name) => join(folder, name));
  const missing = [conf!, librados!, bin!].find((path) => !existsSync(path));
  if (missing) throw usage(`vstart must be the build folder in which vstart.sh ran, and there is no ${missing}`);
  return { folder, conf: conf!, librados: librados!, bin: bin! };
}

export function vstartDaemons(site: Site, build: Build): Daemons {
  const members = site.nodes.map(({ name }) => memberOf(name, build));
  const absent = members.find(({ daemon }) => !daemon.running);
  if (absent) throw usage(`${absent.name} is not running: its pid file in ${build.folder}/out names no such daemon`);
  const osd = (member: Member): Osd => {
    const store = [`--conf=${build.conf}`, "--no-mon-config", "--data-path", `dev/osd${idOf(member.name)}`];
    const tool = join(build.bin, "ceph-objectstore-tool");
    return {
      ...member,
      tool: (args, signal) => site.exec(tool, [...store, ...args], { ...ENV, cwd: build.folder, signal }),
    };
  };
  return {
    osds: members.filter(({ name }) => isOsd(name)).map(osd),
    monitors: members.filter(({ name }) => isMonitor(name)),
  };
}

function memberOf(name: string, build: Build): Member {
  const program = join(build.bin, isOsd(name) ? "ceph-osd" : "ceph-mon");
  const find = (): ProcessId[] => processOf(name, program, build);
  const daemon = {
    get running(): boolean {
      return find().length > 0;
    },
    kill: () => killFamilies(find()),
    async pause(): Promise<void> {
      const found = find();
      if (found.length === 0) throw new Error(`${name} is not running`);
      signalAll(found, "SIGSTOP");
      await awaitStopped(found);
    },
    resume: async (): Promise<void> => signalAll(find(), "SIGCONT"),
    /** It returns once the daemon has put itself in the background. */
    async start(): Promise<void> {
      if (daemon.running) return;
      const options = { cwd: build.folder, env: { ...childEnvironment(), ...ENV.env }, timeout: START_MILLIS };
      await promisify(execFile)(program, ["-i", idOf(name), "-c", build.conf], options);
    },
  };
  return { name, daemon, log: join(build.folder, "out", `${name}.log`) };
}

/** A pid file outlives a daemon that is killed, so the process must also be that program, with that id and ceph.conf. */
function processOf(name: string, program: string, { folder, conf }: Build): ProcessId[] {
  try {
    const id = identify(Number(readFileSync(join(folder, "out", `${name}.pid`), "latin1")));
    if (!id) return [];
    const words = readFileSync(`/proc/${id.pid}/cmdline`, "utf8").split("\0");
    const given = (...flags: string[]): string => words[words.findIndex((word) => flags.includes(word)) + 1]!;
    const isSame = basename(words[0]!) === basename(program) && given("-i", "--id") === idOf(name);
    return isSame && realpathSync(resolve(folder, given("-c", "--conf"))) === realpathSync(conf) ? [id] : [];
  } catch (error) {
    if (/^(ENOENT|ESRCH)$/.test((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}
