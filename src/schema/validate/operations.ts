import { clone, fromExact, isRecord, KubewireError, toExact, typeName, type Fields } from "kubewire/runtime";
import type { CustomKind, Schema, SchemaFacts } from "../../crd/schema.js";
import { Findings, type Verdict } from "../findings.js";
import { formatsIgnoredBy, withoutFormats } from "../formats/releases.js";
import { SchemaNode } from "./node.js";
import { checkScale } from "./scale.js";
import { allSteps, Walk, type Steps } from "./walk.js";

export interface ValidateOptions {
  /** `report` makes an issue of each field that is pruned, as `kubectl apply` does. The default is `prune`. */
  unknownFields?: "prune" | "report" | undefined;
  /** Where there is a `status` subresource, a write of the object ignores `status`. `check` checks it all the same. */
  status?: "ignore" | "check" | undefined;
  /** The server's release, such as `1.34`. Older ones check fewer formats. The default checks them all. */
  kubernetes?: string | undefined;
}

interface Roots {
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
function rootsOf(kind: SchemaFacts, release?: string): Roots {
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

function transform<T>(kind: SchemaFacts, object: unknown, steps: Steps): T {
  const { whole } = rootsOf(kind);
  if (!isRecord(object)) throw new KubewireError(`expected an object, got ${typeName(object)}`);
  return fromExact(clone(new Walk(steps, new Findings(), kind.scope).visit(toExact(object), whole))) as T;
}

/** A copy without the fields that the schema does not know, and without the nulls that it does not allow. */
export function prune<T>(kind: CustomKind<T>, object: object): T {
  return transform(kind, object, { prunes: true, defaults: false, checks: false });
}

/** A copy with the schema's defaults filled in. */
export function applyDefaults<T>(kind: CustomKind<T>, object: object): T {
  return transform(kind, object, { prunes: false, defaults: true, checks: false });
}

/** Adds what the codec and the server add before any check: `apiVersion`, `kind` and a generated name. */
function completed({ apiVersion, kind }: SchemaFacts, object: Fields, findings: Findings): Fields {
  if (object["apiVersion"] !== apiVersion || object["kind"] !== kind) {
    for (const [key, own] of Object.entries({ apiVersion, kind })) {
      if (object[key] && object[key] !== own) findings.add("invalid", `must be ${own}`, key);
    }
    object = { ...object, apiVersion, kind };
  }
  const metadata = object["metadata"];
  if (metadata == null) return { ...object, metadata: {} };
  if (!isRecord(metadata) || metadata["name"]) return object;
  const prefix = metadata["generateName"];
  if (!prefix || typeof prefix !== "string" || (metadata["name"] ?? "") !== "") return object;
  return { ...object, metadata: { ...metadata, name: `${prefix.slice(0, 58)}xxxxx` } };
}

/**
 * Judges an object as the API server judges a create: after pruning and defaulting, and without changing it. The
 * server accepts it if there are no `issues` and every rule under `unchecked` holds.
 */
export function validate(kind: SchemaFacts, object: unknown, options?: ValidateOptions): Verdict {
  const { whole, withoutStatus } = rootsOf(kind, options?.kubernetes);
  const findings = new Findings(options?.unknownFields === "report");
  if (isRecord(object)) {
    let fields = completed(kind, object, findings);
    const dropsStatus = kind.subresources["status"] !== undefined && options?.status !== "check";
    if (dropsStatus && fields["status"] !== undefined) {
      const { status, ...others } = fields;
      // The server still reads the status before it drops it, and so notices unknown fields there.
      new Walk({ prunes: true, defaults: false, checks: false }, findings, kind.scope).visit(
        toExact({ status }),
        whole,
      );
      fields = others;
    }
    const result = new Walk(allSteps, findings, kind.scope).visit(fields, dropsStatus ? withoutStatus : whole);
    if (kind.scalePaths) checkScale(result as Fields, kind.scalePaths, findings);
  } else findings.add("type", `must be of type object, not ${typeName(object)}`);
  return { issues: findings.issues, unchecked: findings.unchecked };
}
