/** How a subject asks for a program to be found and run, and the process that it gets. */

export interface ProgramSearch {
  /** What provides it, such as "the Debian package etcd-server". */
  readonly install: string;
  /** A node's `program`. A folder is searched for the name, and a file is the server, or lies beside the tool. */
  readonly chosen?: string;
  /** The name is a tool that comes with the server, not the server itself. */
  readonly tool?: boolean;
  /** Searched before the PATH. */
  readonly folders?: readonly string[];
}

export interface ProcessOptions {
  /** The default is the cluster's folder. */
  readonly cwd?: string;
  readonly env?: { readonly [name: string]: string };
  readonly uid?: number;
  readonly gid?: number;
}

export interface ExecOptions extends ProcessOptions {
  readonly signal?: AbortSignal;
}

export interface DaemonCommand extends ProcessOptions {
  readonly program: string;
  /** A function is asked again at each start. */
  readonly args: readonly string[] | (() => readonly string[]);
}

/** Each method does nothing where the process is in that state already. */
export interface NodeProcess {
  kill(): Promise<void>;
  start(): Promise<void>;
  pause(): Promise<void>;
  resume(): Promise<void>;
}

/** Its output goes to `log`. An exit that `kill` did not ask for ends the run. Signals reach its children too. */
export interface Daemon extends NodeProcess {
  readonly log: string;
  readonly running: boolean;
}
