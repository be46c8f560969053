// Mirrors `CorrelatedObject` in apiserver's pkg/cel/common/equality.go, and the ratcheting that stands on it.
import { isRecord, type Key } from "kubewire/runtime";
import type { Issue } from "../findings.js";
import { identify, identities } from "./lists.js";
import type { SchemaNode } from "./node.js";

/** A value with the one that it replaces. Of lists, only those of type `map` have items that correspond. */
export class Change {
  readonly value: unknown;
  readonly old: unknown;
  readonly #node: SchemaNode;
  #children: Map<Key, Change> | undefined;
  #isUnchanged: boolean | undefined;

  constructor(value: unknown, old: unknown, node: SchemaNode) {
    this.value = value;
    this.old = old;
    this.#node = node;
  }

  #pair(): Map<Key, Change> {
    const [{ value, old }, node, children] = [this, this.#node, new Map<Key, Change>()];
    if (isRecord(value) && isRecord(old)) {
      for (const key in value) {
        const child = Object.hasOwn(old, key) && node.child(key);
        if (child) children.set(key, new Change(value[key], old[key], child));
      }
    } else if (Array.isArray(value) && Array.isArray(old) && node.schema["x-kubernetes-list-type"] === "map") {
      const before = new Map(
        identities(old, node.schema)
          .map((identity, index) => [identity, old[index]] as const)
          .reverse(),
      );
      identities(value, node.schema).forEach((identity, index) => {
        if (before.has(identity)) children.set(index, new Change(value[index], before.get(identity), node.items!));
      });
    }
    return children;
  }

  at(key: Key): Change | undefined {
    return (this.#children ??= this.#pair()).get(key);
  }

  /** To the server, an object that holds a field without a schema has always changed. */
  get isUnchanged(): boolean {
    const { value, old } = this;
    if (!isRecord(value) && !(Array.isArray(value) && this.#node.schema["x-kubernetes-list-type"] === "map"))
      return (this.#isUnchanged ??= identify(value) === identify(old));
    const keys: Key[] = Array.isArray(value) ? [...value.keys()] : Object.keys(value);
    return (this.#isUnchanged ??=
      (Array.isArray(value) ? Array.isArray(old) : isRecord(old)) &&
      keys.length === Object.keys(old as object).length &&
      keys.every((key) => this.at(key)?.isUnchanged));
  }

  /** Whether the server lets a fault pass, because the update leaves that value as it was. */
  excuses({ keys, path, code }: Issue): boolean {
    // Issues of these codes do not come from the schema's keywords. The server does not check a name on an update.
    if (code === "unknown-field" || (code === "invalid" && path !== "metadata.name")) return false;
    return this.#nearest(keys, 0).isUnchanged;
  }

  #nearest(keys: Key[], depth: number): Change {
    const child = depth < keys.length && this.at(keys[depth]!);
    return child ? child.#nearest(keys, depth + 1) : this;
  }
}
