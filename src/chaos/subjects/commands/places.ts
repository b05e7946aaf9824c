/** Fills in the names in braces, such as `{port}`, in the commands of a subject. docs/commands.md lists them. */

import { join } from "node:path";
import { AlibiError } from "../../../../histories/errors.ts";
import { LOOPBACK } from "../../network/link.ts";
import type { Site, SiteNode } from "../../subject/subject.ts";

/** Who runs the command: the node itself, a client, or the run, which goes past any proxy. */
export type Caller = "node" | "client" | "run";

/** A shell's `${port}` is not one of them. */
const PLACE =
  /(?<!\$)\{(node|index|zone|folder|program|settings|port|address|addresses)(?:\.([\w-]+))?(?:@([\w.-]+))?\}/g;

export class Places {
  private readonly site: Site;
  private readonly ports = new Map<string, Promise<number>>();

  constructor(site: Site) {
    this.site = site;
  }

  async fill(words: readonly string[], node: SiteNode, caller: Caller): Promise<string[]> {
    const filled: string[] = [];
    for (const word of words) {
      const values: string[] = [];
      for (const match of word.matchAll(PLACE)) values.push(await this.valueOf(match, node, caller));
      filled.push(word.replace(PLACE, () => values.shift()!));
    }
    return filled;
  }

  folderOf({ name }: SiteNode): string {
    return join(this.site.folder, name);
  }

  /** The node's first port, if any command has named one. */
  firstPort({ name }: SiteNode): Promise<number> | undefined {
    return (
      this.ports.get(`${name} `) ??
      [...this.ports].find(([key]) => /^\S+ \S+$/.test(key) && key.startsWith(`${name} `))?.[1]
    );
  }

  private async valueOf(
    [whole, place, part = "", at]: RegExpMatchArray,
    node: SiteNode,
    caller: Caller,
  ): Promise<string> {
    const { nodes, settings } = this.site;
    const refuse = (why: string): never => {
      throw new AlibiError("usage", `subject.commands has ${whole}, ${why}`);
    };
    const named =
      at === undefined ? node : (nodes.find(({ name }) => name === at) ?? refuse("and there is no such node"));
    const address = async (to: SiteNode): Promise<string> =>
      to.address ?? `${LOOPBACK}:${await this.portTo(to, part, node, caller)}`;
    // They are what a gate lets change, so they must not reach the test.
    if ((place === "program" || place === "settings") && caller !== "node") refuse("which only init and start may use");
    switch (place) {
      case "node":
        return named.name;
      case "index":
        return String(nodes.indexOf(named));
      case "zone":
        return named.zone;
      case "folder":
        return this.folderOf(named);
      case "program":
        return named.program ?? refuse("so it needs subject.program");
      case "settings": {
        const value: unknown = Object.hasOwn(settings as object, part)
          ? Object(settings)[part]
          : refuse(`so it needs subject.settings.${part}`);
        return typeof value === "object" ? JSON.stringify(value) : String(value);
      }
      case "port":
        return named.address === undefined
          ? String(await this.portTo(named, part, node, caller))
          : refuse("but an attached node has only its {address}");
      case "address":
        return address(named);
      default:
        return (await Promise.all(nodes.map(address))).join();
    }
  }

  private async portTo(to: SiteNode, part: string, from: SiteNode, caller: Caller): Promise<number> {
    const port = await this.once(`${to.name} ${part}`, () => this.site.port());
    if (caller === "run" || (caller === "node" && to === from)) return port;
    const dialler = caller === "node" ? from.name : undefined;
    return this.once(`${to.name} ${part} from ${dialler ?? ""}`, () =>
      this.site.route({ to: to.name, port, from: dialler }),
    );
  }

  private once(key: string, make: () => Promise<number>): Promise<number> {
    return this.ports.get(key) ?? this.ports.set(key, make()).get(key)!;
  }
}
