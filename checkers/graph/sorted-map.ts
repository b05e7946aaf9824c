/**
 * A persistent sorted map: a change copies one path and shares the rest.
 *
 * It is a B+ tree, so a small map is one array. A node that empties is dropped, and none is joined with its neighbour.
 * The depth, and with it the recursion here, is logarithmic in the number of keys that were ever added.
 */

import { hashString, mix } from "./hash.ts";

type Key = string | number;

export interface Entry<K extends Key, V> {
  readonly key: K;
  readonly value: V;
  readonly hash: number;
}

export interface Node<K extends Key, V> {
  /** Its least. */
  readonly key: K;
  /** In order, and never empty. A node at the bottom has entries, and any other has nodes. */
  readonly items: readonly Item<K, V>[];
  readonly isBottom: boolean;
  /** The sum of the hashes of all entries under it, and their number. */
  readonly hash: number;
  readonly size: number;
}

type Item<K extends Key, V> = Entry<K, V> | Node<K, V>;
export type Tree<K extends Key, V> = Node<K, V> | null;

/** No more than an integer has bits. */
const MAX_ITEMS = 32;
const NO_ITEMS: readonly never[] = [];
/** For `mergedWith`: by entry, how many of the old items come before it. */
const places = new Int32Array(MAX_ITEMS);

export function leaf<K extends Key, V>(key: K, value: V, valueHash: number): Node<K, V> {
  return nodeOf([entryOf(key, value, valueHash)], true)!;
}

export function entry<K extends Key>(key: K, value: string): Node<K, string> {
  return leaf(key, value, hashString(value));
}

/** It takes over the array. Of two entries with one key, the later counts. */
export function treeOf<K extends Key, V>(entries: Entry<K, V>[]): Tree<K, V> {
  // For the few entries of most, `sort` costs several times what inserting each does.
  if (entries.length > MAX_ITEMS) entries.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)));
  let length = 0;
  for (let next = 0; next < entries.length; next++) {
    const entry = entries[next]!;
    let at = length;
    while (at > 0 && entry.key < entries[at - 1]!.key) at--;
    if (at > 0 && entry.key === entries[at - 1]!.key) at--;
    else for (let to = length++; to > at; to--) entries[to] = entries[to - 1]!;
    entries[at] = entry;
  }
  return rootOf(nodeOf(length < entries.length ? entries.slice(0, length) : entries, true));
}

export function hashOf(tree: Tree<Key, unknown>): number {
  return tree === null ? 0 : tree.hash;
}

export function sizeOf(tree: Tree<Key, unknown>): number {
  return tree === null ? 0 : tree.size;
}

export function countBelow<K extends Key>(tree: Tree<K, unknown>, key: K): number {
  if (tree === null) return 0;
  const { items, isBottom } = tree;
  const place = placeOf(items, key);
  if (isBottom) return items[place]!.key < key ? place + 1 : place;
  let count = countBelow(items[place] as Node<K, unknown>, key);
  for (let at = 0; at < place; at++) count += (items[at] as Node<K, unknown>).size;
  return count;
}

export function get<K extends Key, V>(tree: Tree<K, V>, key: K): V | undefined {
  for (let node = tree; node !== null; ) {
    const item = node.items[placeOf(node.items, key)]!;
    if (node.isBottom) return item.key === key ? (item as Entry<K, V>).value : undefined;
    node = item as Node<K, V>;
  }
  return undefined;
}

/** The entries of both. Where both have a key, `patch` gives its value. */
export function merge<K extends Key, V>(base: Tree<K, V>, patch: Tree<K, V>): Tree<K, V> {
  if (base === null) return patch;
  if (patch === null) return base;
  if (patch.isBottom) return rootOf(withEntries(base, patch.items as readonly Entry<K, V>[], 0, patch.items.length));
  return (patch.items as readonly Node<K, V>[]).reduce<Tree<K, V>>(merge, base);
}

export function remove<K extends Key, V>(tree: Tree<K, V>, key: K): Tree<K, V> {
  return tree && rootOf(withoutKey(tree, key));
}

/** Without the keys from `from` up to, but not including, `to`. */
export function removeRange<K extends Key, V>(tree: Tree<K, V>, from: K, to: K): Tree<K, V> {
  return tree && from < to ? rootOf(withoutRange(tree, from, to)) : tree;
}

/** Visits the entries from `from` on, in order, until `visit` returns false. Returns whether it never did. */
export function everyFrom<K extends Key, V>(tree: Tree<K, V>, from: K, visit: (key: K, value: V) => boolean): boolean {
  if (tree === null) return true;
  const { items, isBottom } = tree;
  let at = from <= tree.key ? 0 : placeOf(items, from);
  if (isBottom && items[at]!.key < from) at++;
  for (; at < items.length; at++) {
    const item = items[at]!;
    if (!(isBottom ? visit(item.key, (item as Entry<K, V>).value) : everyFrom(item as Node<K, V>, from, visit)))
      return false;
  }
  return true;
}

/** It costs only as much as they do not share. */
export function equalTrees<K extends Key, V>(a: Tree<K, V>, b: Tree<K, V>, same?: (a: V, b: V) => boolean): boolean {
  if (a === b) return true;
  return a !== null && b !== null && a.hash === b.hash && a.size === b.size && isWithin(a, b, same);
}

/** Whether `whole` has every entry of `part`. Their shapes may differ, but most items are shared, and in the same place. */
function isWithin<K extends Key, V>(part: Node<K, V>, whole: Node<K, V>, same?: (a: V, b: V) => boolean): boolean {
  let peer = whole;
  while (!peer.isBottom && peer.size > part.size) peer = peer.items[placeOf(peer.items, part.key)] as Node<K, V>;
  if (peer === part) return true;
  for (let at = 0; at < part.items.length; at++) {
    const item = part.items[at]!;
    if (at < peer.items.length && item === peer.items[at]) continue;
    if (!(part.isBottom ? has(whole, item as Entry<K, V>, same) : isWithin(item as Node<K, V>, whole, same)))
      return false;
  }
  return true;
}

function has<K extends Key, V>(tree: Tree<K, V>, { key, value }: Entry<K, V>, same?: (a: V, b: V) => boolean): boolean {
  const held = get(tree, key);
  return held !== undefined && (held === value || (same?.(value, held) ?? false));
}

/** The last item whose key is not above this one, or else the first. */
function placeOf<K extends Key>(items: readonly Item<K, unknown>[], key: K): number {
  let low = 0;
  for (let high = items.length - 1; low < high; ) {
    const middle = (low + high + 1) >> 1;
    if (key < items[middle]!.key) high = middle - 1;
    else low = middle;
  }
  return low;
}

/** Puts in the entries from `first` up to `end`. The result may have too many items. */
function withEntries<K extends Key, V>(
  node: Node<K, V>,
  entries: readonly Entry<K, V>[],
  first: number,
  end: number,
): Node<K, V> {
  if (node.isBottom) return mergedWith(node, entries, first, end);
  let { items, hash, size } = node;
  for (let from = first, to = first; from < end; from = to) {
    const place = placeOf(items, entries[to++]!.key);
    while (to < end && (place + 1 === items.length || entries[to]!.key < items[place + 1]!.key)) to++;
    const old = items[place] as Node<K, V>;
    const child = withEntries(old, entries, from, to);
    hash = (hash + child.hash - old.hash) | 0;
    size += child.size - old.size;
    items = spliced(items, place, place + 1, child.items.length > MAX_ITEMS ? partsOf(child) : [child]);
  }
  return { key: items[0]!.key, items, isBottom: false, hash, size };
}

/** The same for a node at the bottom. It finds all their places first, so that it makes just one array. */
function mergedWith<K extends Key, V>(
  node: Node<K, V>,
  entries: readonly Entry<K, V>[],
  first: number,
  end: number,
): Node<K, V> {
  const old = node.items;
  let { hash, size } = node;
  let replaces = 0;
  for (let next = first; next < end; next++) {
    const entry = entries[next]!;
    const place = placeOf(old, entry.key);
    const { key, hash: oldHash } = old[place]!;
    places[next] = key < entry.key ? place + 1 : place;
    if (key === entry.key) replaces |= 1 << next;
    else size++;
    hash = (hash + entry.hash - (key === entry.key ? oldHash : 0)) | 0;
  }
  const items: Item<K, V>[] = new Array(size);
  for (let next = first, from = 0, to = 0; ; from += (replaces >> next++) & 1) {
    for (const place = next < end ? places[next]! : old.length; from < place; ) items[to++] = old[from++]!;
    if (next === end) return { key: items[0]!.key, items, isBottom: true, hash, size };
    items[to++] = entries[next]!;
  }
}

function withoutKey<K extends Key, V>(node: Node<K, V>, key: K): Tree<K, V> {
  const { items, isBottom } = node;
  const place = placeOf(items, key);
  const item = items[place]!;
  const rest = isBottom ? (item.key === key ? null : item) : withoutKey(item as Node<K, V>, key);
  return rest === item ? node : nodeOf(spliced(items, place, place + 1, rest ? [rest] : NO_ITEMS), isBottom);
}

function withoutRange<K extends Key, V>(node: Node<K, V>, from: K, to: K): Tree<K, V> {
  const { items, isBottom } = node;
  const [first, last] = [placeOf(items, from), placeOf(items, to)];
  // Only the items at the two edges can keep anything.
  const rest = (first === last ? [items[first]!] : [items[first]!, items[last]!]).flatMap((item): Item<K, V> | [] => {
    if (isBottom) return item.key < from || item.key >= to ? item : [];
    return withoutRange(item as Node<K, V>, from, to) ?? [];
  });
  const isSame = rest.length === last + 1 - first && rest.every((item, at) => item === items[first + at]);
  return isSame ? node : nodeOf(spliced(items, first, last + 1, rest), isBottom);
}

/** `toSpliced` is several times slower on an array that was made with its length. */
function spliced<T>(items: readonly T[], first: number, end: number, others: readonly T[]): T[] {
  const all: T[] = new Array(items.length - (end - first) + others.length);
  let to = 0;
  for (let at = 0; at < first; at++) all[to++] = items[at]!;
  for (let at = 0; at < others.length; at++) all[to++] = others[at]!;
  for (let at = end; at < items.length; at++) all[to++] = items[at]!;
  return all;
}

/** Splits a node that has too many items, and gives the only child of one that has no other. */
function rootOf<K extends Key, V>(tree: Tree<K, V>): Tree<K, V> {
  let root = tree;
  while (root !== null && root.items.length > MAX_ITEMS) root = nodeOf(partsOf(root), false);
  while (root !== null && !root.isBottom && root.items.length === 1) root = root.items[0] as Node<K, V>;
  return root;
}

function partsOf<K extends Key, V>({ items, isBottom }: Node<K, V>): Node<K, V>[] {
  const count = Math.ceil(items.length / MAX_ITEMS);
  const startOf = (part: number): number => Math.floor((part * items.length) / count);
  return Array.from({ length: count }, (_, part) => nodeOf(items.slice(startOf(part), startOf(part + 1)), isBottom)!);
}

function nodeOf<K extends Key, V>(items: readonly Item<K, V>[], isBottom: boolean): Tree<K, V> {
  let hash = 0;
  let size = 0;
  for (let at = 0; at < items.length; at++) {
    hash = (hash + items[at]!.hash) | 0;
    size += isBottom ? 1 : (items[at] as Node<K, V>).size;
  }
  return size === 0 ? null : { key: items[0]!.key, items, isBottom, hash, size };
}

export function entryOf<K extends Key, V>(key: K, value: V, valueHash: number): Entry<K, V> {
  const keyHash = typeof key === "string" ? hashString(key) : mix(Number(key) | 0, (Number(key) / 2 ** 32) | 0);
  return { key, value, hash: mix(keyHash, valueHash) };
}
