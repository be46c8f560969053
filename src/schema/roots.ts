import { KubewireError } from "../runtime/errors.js";
import { isRecord } from "../runtime/objects.js";
import { SchemaNode } from "./node.js";
import { formatsIgnoredBy, withoutFormats } from "./releases.js";
import type { Schema, SchemaFacts } from "./types.js";

export interface Roots {
  whole: SchemaNode;
  /** The object as it is checked once the server has dropped its status. */
  withoutStatus: SchemaNode;
}

const known = new WeakMap<object, Map<string | undefined, Roots>>();

function buildRoots(kind: SchemaFacts, release: string | undefined): Roots {
  const own: Schema = { ...kind.schema, "x-kubernetes-embedded-resource": true };
  const schema = release === undefined ? own : withoutFormats(own, formatsIgnoredBy(release));
  const { status: _status, ...properties } = schema.properties ?? {};
  return { whole: new SchemaNode(schema), withoutStatus: new SchemaNode({ ...schema, properties }) };
}

/** Where walks over a kind's objects start. They are kept for as long as the kind is. */
export function rootsOf(kind: SchemaFacts, release?: string): Roots {
  let byRelease = known.get(kind?.schema);
  if (!byRelease) {
    if (!isRecord(kind?.schema)) {
      throw new KubewireError(`${kind?.kind ?? "the first argument"} has no schema; use a kind from "kubewire crd"`);
    }
    known.set(kind.schema, (byRelease = new Map()));
  }
  let roots = byRelease.get(release);
  if (!roots) byRelease.set(release, (roots = buildRoots(kind, release)));
  return roots;
}
