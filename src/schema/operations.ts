import { clone } from "../runtime/clone.js";
import { KubewireError } from "../runtime/errors.js";
import { isRecord, typeName, type Fields } from "../runtime/objects.js";
import { Findings } from "./findings.js";
import { rootsOf } from "./roots.js";
import { checkScale } from "./scale.js";
import type { CustomKind, SchemaFacts, Verdict } from "./types.js";
import { allSteps, Walk, type Steps } from "./walk.js";

export interface ValidateOptions {
  /** `report` makes an issue of each field that is pruned, as `kubectl apply` does. The default is `prune`. */
  unknownFields?: "prune" | "report";
  /** Where there is a `status` subresource, a write of the object ignores `status`. `check` checks it all the same. */
  status?: "ignore" | "check";
  /** The server's release, such as `1.34`. Older ones check fewer formats. The default checks them all. */
  kubernetes?: string;
}

function transform<T>(kind: SchemaFacts, object: unknown, steps: Steps): T {
  const { whole } = rootsOf(kind);
  if (!isRecord(object)) throw new KubewireError(`expected an object, got ${typeName(object)}`);
  return clone(new Walk(steps, new Findings(), kind.scope).visit(object, whole)) as T;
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
      new Walk({ prunes: true, defaults: false, checks: false }, findings, kind.scope).visit({ status }, whole);
      fields = others;
    }
    const result = new Walk(allSteps, findings, kind.scope).visit(fields, dropsStatus ? withoutStatus : whole);
    if (kind.scalePaths) checkScale(result as Fields, kind.scalePaths, findings);
  } else findings.add("type", `must be of type object, not ${typeName(object)}`);
  return { issues: findings.issues, unchecked: findings.unchecked };
}
