/**
 * A persistent sorted map: a change copies one path and shares the rest.
 *
 * It is a treap (Seidel and Aragon, "Randomized search trees") whose ranks are the hashes of its keys. So equal maps
 * have equal shapes, however they came about, and comparing two costs only as much as they do not share. The depth,
 * and with it the recursion here, is logarithmic.
 */

import { hashString, mix } from "./hash.ts";

type Key = string | number;

export interface Node<K extends Key, V> {
  readonly key: K;
  readonly value: V;
  readonly rank: number;
  /** The hash of this entry alone. */
  readonly weight: number;
  readonly left: Tree<K, V>;
  readonly right: Tree<K, V>;
  /** The sum of the weights in this subtree. */
  readonly hash: number;
  /** How many entries this subtree has. */
  readonly size: number;
}

export type Tree<K extends Key, V> = Node<K, V> | null;

export function leaf<K extends Key, V>(key: K, value: V, valueHash: number): Node<K, V> {
  const rank = typeof key === "string" ? hashString(key) : mix(Number(key) | 0, (Number(key) / 2 ** 32) | 0);
  const weight = mix(rank, valueHash);
  return { key, value, rank, weight, left: null, right: null, hash: weight, size: 1 };
}

export function entry<K extends Key>(key: K, value: string): Node<K, string> {
  return leaf(key, value, hashString(value));
}

export function hashOf(tree: Tree<Key, unknown>): number {
  return tree === null ? 0 : tree.hash;
}

export function sizeOf(tree: Tree<Key, unknown>): number {
  return tree === null ? 0 : tree.size;
}

export function countBelow<K extends Key>(tree: Tree<K, unknown>, key: K): number {
  let count = 0;
  for (let node = tree; node !== null; node = node.key < key ? node.right : node.left) {
    if (node.key < key) count += 1 + sizeOf(node.left);
  }
  return count;
}

export function get<K extends Key, V>(tree: Tree<K, V>, key: K): V | undefined {
  let node = tree;
  while (node !== null && node.key !== key) node = key < node.key ? node.left : node.right;
  return node?.value;
}

/** The entries of both. Where both have a key, `patch` gives its value. */
export function merge<K extends Key, V>(base: Tree<K, V>, patch: Tree<K, V>): Tree<K, V> {
  if (base === null) return patch;
  if (patch === null) return base;
  if (!outranks(base, patch)) {
    return withChildren(patch, merge(below(base, patch.key), patch.left), merge(above(base, patch.key), patch.right));
  }
  // The key at the top of `base` outranks all of `patch`, so it is not among them.
  if (patch.left === null && patch.right === null) {
    return patch.key < base.key
      ? withChildren(base, merge(base.left, patch), base.right)
      : withChildren(base, base.left, merge(base.right, patch));
  }
  return withChildren(base, merge(base.left, below(patch, base.key)), merge(base.right, above(patch, base.key)));
}

export function remove<K extends Key, V>(tree: Tree<K, V>, key: K): Tree<K, V> {
  if (tree === null) return null;
  if (key === tree.key) return join(tree.left, tree.right);
  return key < tree.key
    ? withChildren(tree, remove(tree.left, key), tree.right)
    : withChildren(tree, tree.left, remove(tree.right, key));
}

/** Without the keys from `from` up to, but not including, `to`. */
export function removeRange<K extends Key, V>(tree: Tree<K, V>, from: K, to: K): Tree<K, V> {
  if (tree === null) return null;
  if (tree.key < from) return withChildren(tree, tree.left, removeRange(tree.right, from, to));
  if (tree.key >= to) return withChildren(tree, removeRange(tree.left, from, to), tree.right);
  return join(below(tree.left, from), removeRange(tree.right, from, to));
}

/** Visits the entries from `from` on, in order, until `visit` returns false. Returns whether it never did. */
export function everyFrom<K extends Key, V>(tree: Tree<K, V>, from: K, visit: (key: K, value: V) => boolean): boolean {
  for (let node = tree; node !== null; node = node.right) {
    if (node.key < from) continue;
    if (!everyFrom(node.left, from, visit) || !visit(node.key, node.value)) return false;
  }
  return true;
}

export function equalTrees<K extends Key, V>(a: Tree<K, V>, b: Tree<K, V>, same?: (a: V, b: V) => boolean): boolean {
  if (a === b) return true;
  if (a === null || b === null || a.hash !== b.hash || a.key !== b.key) return false;
  if (a.value !== b.value && !same?.(a.value, b.value)) return false;
  return equalTrees(a.left, b.left, same) && equalTrees(a.right, b.right, same);
}

function below<K extends Key, V>(tree: Tree<K, V>, key: K): Tree<K, V> {
  if (tree === null) return null;
  if (tree.key === key) return tree.left;
  return tree.key < key ? withChildren(tree, tree.left, below(tree.right, key)) : below(tree.left, key);
}

function above<K extends Key, V>(tree: Tree<K, V>, key: K): Tree<K, V> {
  if (tree === null) return null;
  if (tree.key === key) return tree.right;
  return tree.key > key ? withChildren(tree, above(tree.left, key), tree.right) : above(tree.right, key);
}

/** Every key of `low` is below every key of `high`. */
function join<K extends Key, V>(low: Tree<K, V>, high: Tree<K, V>): Tree<K, V> {
  if (low === null) return high;
  if (high === null) return low;
  return outranks(low, high)
    ? withChildren(low, low.left, join(low.right, high))
    : withChildren(high, join(low, high.left), high.right);
}

function outranks<K extends Key, V>(a: Node<K, V>, b: Node<K, V>): boolean {
  return a.rank > b.rank || (a.rank === b.rank && a.key < b.key);
}

function withChildren<K extends Key, V>(node: Node<K, V>, left: Tree<K, V>, right: Tree<K, V>): Node<K, V> {
  if (left === node.left && right === node.right) return node;
  const { key, value, rank, weight } = node;
  const hash = (weight + hashOf(left) + hashOf(right)) | 0;
  return { key, value, rank, weight, left, right, hash, size: 1 + sizeOf(left) + sizeOf(right) };
}
