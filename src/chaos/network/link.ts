/** One proxied connection. What each side receives is always a prefix of what the other sent. */

import { connect, type Socket } from "node:net";

export interface Route {
  /** The node that listens on `port`. */
  readonly to: string;
  readonly port: number;
  /**
   * The node that dials, or a way to tell it from the bytes that it sends. Without it, the callers are the clients.
   * The function sees each chunk until it gives a name.
   */
  readonly from?: string | ((sent: Uint8Array) => string | undefined);
}

export const LOOPBACK = "127.0.0.1";
/** With more than this held back in one direction, the sender has to wait. */
const MAX_HELD_BYTES = 256 * 1024;

/** A client has no name, and nor has a caller that is yet to be told. */
export interface Direction {
  readonly sender: string | undefined;
  readonly receiver: string | undefined;
}

export interface Conditions {
  isCut(direction: Direction): boolean;
  /** As `isCut`, but asked of traffic, so that the fault counts as having touched some. */
  drops(direction: Direction): boolean;
  /** For how many milliseconds to hold a chunk back. */
  delay(direction: Direction): number | "reset";
}

export class Link {
  private readonly sockets: readonly Socket[];
  private readonly flows: readonly Flow[];
  private readonly conditions: Conditions;

  constructor(caller: Socket, { to, port, from }: Route, conditions: Conditions, onClosed: () => void) {
    const callee = connect({ host: LOOPBACK, port, allowHalfOpen: true, noDelay: true });
    let name = typeof from === "string" ? from : undefined;
    // Listeners run in order, so the chunk that names the caller already meets the caller's faults.
    caller.on("data", (chunk) => {
      if (typeof from === "function") name ??= from(chunk);
    });
    const reset = (): void => this.reset();
    this.conditions = conditions;
    this.sockets = [caller, callee];
    this.flows = [
      new Flow(caller, callee, () => ({ sender: name, receiver: to }), conditions, reset),
      new Flow(callee, caller, () => ({ sender: to, receiver: name }), conditions, reset),
    ];
    let open = this.sockets.length;
    for (const socket of this.sockets) {
      // A close follows, which the flows pass on.
      socket.on("error", () => {});
      socket.on("close", () => {
        if (--open > 0) return;
        for (const flow of this.flows) flow.discard();
        onClosed();
      });
    }
  }

  /** A stream that lost bytes cannot go on, so it ends once the news of that can get through. */
  mend(): void {
    if (this.flows.some((flow) => flow.lost && !this.conditions.isCut(flow.direction()))) this.reset();
  }

  reset(): void {
    for (const flow of this.flows) flow.discard();
    for (const socket of this.sockets) abort(socket);
  }
}

function abort(socket: Socket): void {
  // Node can reset only a socket that is connected and not shutting down.
  if (socket.destroyed || socket.connecting || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}

/** The end of a stream travels as its bytes do: late, or not at all. */
type Cargo = Buffer | "end" | "close" | "abort";

class Flow {
  readonly direction: () => Direction;
  /** Something was dropped, so nothing after it may be delivered. */
  lost = false;
  private readonly source: Socket;
  private readonly sink: Socket;
  private readonly conditions: Conditions;
  private held: { readonly cargo: Cargo; readonly due: number }[] = [];
  private heldBytes = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(source: Socket, sink: Socket, direction: () => Direction, conditions: Conditions, reset: () => void) {
    this.source = source;
    this.sink = sink;
    this.direction = direction;
    this.conditions = conditions;
    source.on("data", (chunk) => {
      const delay = conditions.isCut(direction()) ? 0 : conditions.delay(direction());
      if (delay === "reset") reset();
      else this.take(chunk, delay);
    });
    source.on("end", () => this.take("end", 0));
    source.on("close", (failed) => this.take(failed ? "abort" : "close", 0));
    sink.on("drain", () => this.pace());
    sink.on("close", () => this.pace());
  }

  discard(): void {
    clearTimeout(this.timer);
    this.held = [];
    this.heldBytes = 0;
    this.lost = true;
  }

  private take(cargo: Cargo, delay: number): void {
    if (this.conditions.drops(this.direction())) this.discard();
    if (!this.lost) {
      this.held.push({ cargo, due: performance.now() + delay });
      if (typeof cargo !== "string") this.heldBytes += cargo.length;
    }
    this.flush();
  }

  private flush(): void {
    clearTimeout(this.timer);
    while (this.held.length > 0) {
      const wait = this.held[0]!.due - performance.now();
      if (wait > 0) {
        this.timer = setTimeout(() => this.flush(), Math.ceil(wait));
        break;
      }
      if (this.conditions.drops(this.direction())) this.discard();
      else this.deliver(this.held.shift()!.cargo);
    }
    this.pace();
  }

  private deliver(cargo: Cargo): void {
    if (cargo === "end") this.sink.end();
    else if (cargo === "close") this.sink.destroySoon();
    else if (cargo === "abort") abort(this.sink);
    else {
      this.heldBytes -= cargo.length;
      if (this.sink.writable) this.sink.write(cargo);
    }
  }

  private pace(): void {
    if (this.heldBytes > MAX_HELD_BYTES || (!this.lost && this.sink.writableNeedDrain)) this.source.pause();
    else this.source.resume();
  }
}
