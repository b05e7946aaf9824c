/** A running etcd cluster, our own or the user's. */

import { OPENING_BALANCE } from "../../../../checkers/models/invariants/simulation/workload.ts";
import { AlibiError } from "../../../../histories/errors.ts";
import type { Value } from "../../../../histories/history.ts";
import { within } from "../../common/waits.ts";
import { accountsOf } from "../../subject/requests.ts";
import { ADMIN_MILLIS, askAll, disagreements, poll, saveAnswers } from "../../subject/servers.ts";
import type { Cluster, ClusterNode, Connection, Site, Stage } from "../../subject/subject.ts";
import { refusalFor } from "./access.ts";
import { EtcdConnection, type Layout } from "./connection.ts";
import { decode, encode, type Gateway, type Pair, type Status } from "./gateway.ts";
import { TOO_MANY_OPERATIONS, tooWide, widthOf } from "./limits.ts";
import { type Shared, StoreConnection } from "./store-connection.ts";

export interface Member extends ClusterNode {
  readonly address: string;
  readonly gateway: Gateway;
}

const statusOf = ({ gateway }: Member, signal: AbortSignal): Promise<Status> =>
  gateway.post("maintenance/status", {}, signal);

export class EtcdCluster implements Cluster {
  readonly nodes: readonly Member[];
  private readonly site: Site;
  private readonly layout: Layout & Shared;
  /** The range of all our keys. */
  private readonly everything: { key: string; range_end: string };

  constructor(site: Site, nodes: readonly Member[], serializable: boolean) {
    this.nodes = nodes;
    this.site = site;
    this.layout = { workload: site.workload, prefix: `${site.namespace}/`, serializable, revision: 1 };
    // "0" is the character after "/".
    this.everything = { key: encode(this.layout.prefix), range_end: encode(`${site.namespace}0`) };
  }

  async open(): Promise<this> {
    const refusal = await this.site.until((signal) => this.ready(signal).catch(refusalFor));
    if (refusal) throw refusal;
    if (!this.nodes[0]!.process) await this.requireWidth();
    for (const account of accountsOf(this.site.workload)) {
      // Guarded, since a try that timed out may yet be applied after the first transfer.
      const key = encode(this.layout.prefix + account);
      const compare = [{ key, target: "MOD", mod_revision: "0" }];
      const success = [{ request_put: { key, value: encode(`${OPENING_BALANCE}`) } }];
      await this.site.until((signal) => this.nodes[0]!.gateway.post("kv/txn", { compare, success }, signal));
    }
    return this;
  }

  async ready(signal: AbortSignal): Promise<void> {
    await askAll(this.nodes, async (member) => {
      const { leader, errors } = await statusOf(member, signal);
      if (errors?.some((error) => error.includes("alarm:NOSPACE"))) {
        const advice = "lower workload.writesPerKey or workload.rate, or raise that option";
        throw new AlibiError("limit", `etcd has filled its quota-backend-bytes; ${advice}`);
      }
      if (errors || !leader) throw new Error(errors?.join("; ") ?? "no leader");
      await this.revisionAt(member, signal);
    });
  }

  async client(ordinal: number): Promise<Connection> {
    const Client = this.site.workload.model === "etcd" ? StoreConnection : EtcdConnection;
    return new Client(this.nodes[ordinal % this.nodes.length]!, this.layout);
  }

  /** A leader that is cut off keeps its title for a while, so the highest term wins. */
  async leader(signal: AbortSignal): Promise<string | undefined> {
    const claims = (await poll(this.site, this.nodes, statusOf, signal)).filter(
      ({ answer }) => answer && answer.leader === answer.header.member_id,
    );
    return claims.sort((a, b) => Number(b.answer!.raftTerm) - Number(a.answer!.raftTerm))[0]?.node.name;
  }

  /** Compares the members' own copies at one revision. The gateway of etcd 3.4 has no route to HashKV. */
  async audit(signal: AbortSignal): Promise<readonly string[]> {
    const revision = await this.revisionAt(this.nodes[0]!, signal);
    const copies = await askAll(this.nodes, async (member) => {
      await this.revisionAt(member, signal);
      const range = { ...this.everything, revision, serializable: true };
      const { kvs = [] } = await member.gateway.post("kv/range", range, signal);
      return new Map(kvs.map((pair) => [decode(pair.key), describe(pair)]));
    });
    return disagreements(this.nodes, copies);
  }

  state(folder: string, keys: readonly Value[], signal: AbortSignal): Promise<void> {
    const ask = async (member: Member, limit: AbortSignal): Promise<object> => {
      const held: { [key: string]: string | null } = {};
      for (const key of [...keys, ...accountsOf(this.site.workload)]) {
        const range = { key: encode(`${this.layout.prefix}${key}`), serializable: true };
        const { kvs } = await member.gateway.post("kv/range", range, limit);
        held[`${key}`] = kvs ? describe(kvs[0]!) : null;
      }
      return { status: await statusOf(member, limit), keys: held };
    };
    return saveAnswers(this.site, this.nodes, ask, folder, signal);
  }

  async stop(wipe: boolean): Promise<void> {
    const { gateway, process } = this.nodes[0]!;
    if (!wipe || process) return;
    await within(this.site.clock, ADMIN_MILLIS, (signal) => gateway.post("kv/deleterange", this.everything, signal));
  }

  async moveLeader(stage: Stage): Promise<void> {
    const name = await this.leader(stage.signal);
    const leader = this.nodes.find((member) => member.name === name);
    if (!leader || this.nodes.length === 1) throw new Error("it takes a leader and another member");
    const heir = stage.random.pick(this.nodes.filter((member) => member !== leader));
    await stage.record("move-leader", { target: heir.name, from: leader.name });
    // etcd answers once the heir leads.
    const transfer = async (signal: AbortSignal): Promise<unknown> => {
      const targetID = (await statusOf(heir, signal)).header.member_id;
      return leader.gateway.post("maintenance/transfer-leadership", { targetID }, signal);
    };
    await within(this.site.clock, ADMIN_MILLIS, transfer, stage.signal);
  }

  private async requireWidth(): Promise<void> {
    const { workload } = this.site;
    const success = Array(widthOf(workload)).fill({ request_range: { key: this.everything.key } });
    const ask = (member: Member, signal: AbortSignal): Promise<boolean> =>
      member.gateway.post("kv/txn", { success }, signal).then(
        () => true,
        (error: Error) => (error.message === TOO_MANY_OPERATIONS ? false : Promise.reject(error)),
      );
    const fits = await this.site.until((signal) => askAll(this.nodes, (member) => ask(member, signal)));
    if (fits.includes(false)) throw new AlibiError("usage", tooWide(workload));
  }

  /** A member answers this linearizable read only once it has applied all that was committed. */
  private async revisionAt({ gateway }: Member, signal: AbortSignal): Promise<string> {
    return (await gateway.post("kv/range", { key: this.everything.key }, signal)).header.revision;
  }
}

const describe = (pair: Pair): string => `${decode(pair.value)} at revision ${pair.mod_revision}`;
