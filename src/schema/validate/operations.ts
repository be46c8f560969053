import {
  clone,
  fromExact,
  isRecord,
  KubewireError,
  toExact,
  typeName,
  type Fields,
  type KindFacts,
} from "kubewire/runtime";
import { schemas } from "kubewire/schemas";
import type { BuiltInSchemas } from "../../definitions/catalog.js";
import type { CustomKind, Schema, SchemaFacts } from "../../definitions/schema.js";
import { builtInKinds } from "../built-in/kinds.js";
import { judgeByCatalog, type CatalogFacts } from "../built-in/other-apis.js";
import { checkRules } from "../cel/rules.js";
import { checkCrd } from "../crd-faults.js";
import { Findings, type Verdict } from "../findings.js";
import { formatsIgnoredBy, withoutFormats } from "../formats/releases.js";
import { SchemaNode } from "./node.js";
import { checkScale } from "./scale.js";
import { Change } from "./update.js";
import { allSteps, Walk, type Steps } from "./walk.js";

/** Options of `validate`. */
export interface ValidateOptions {
  /**
   * For a custom kind: the stored object, to judge an update of it instead of a create. Rules that use `oldSelf` then
   * run wherever the old object has a corresponding value. In lists, only the items of a list of type `map` correspond.
   * A fault in an unchanged value becomes a warning, which the server calls ratcheting.
   */
  oldObject?: object | null | undefined;
  /** `report` makes an issue of each field that is pruned, as `kubectl apply` does. The default is `prune`. */
  unknownFields?: "prune" | "report" | undefined;
  /** Where there is a `status` subresource, a write of the object ignores `status`. `check` checks it all the same. */
  status?: "ignore" | "check" | undefined;
  /**
   * The server's release, such as `1.34`, which decides the versions, fields and formats. The default is the kind's.
   * In custom kinds, the formats `k8s-short-name` and `k8s-long-name` are checked from 1.35 on, and the ranges of
   * `int32` and `float` from 1.36 on.
   */
  kubernetes?: string | undefined;
  /** For built-in kinds from `kubewire generate`: the export of their `schemas` module. */
  schemas?: BuiltInSchemas | undefined;
}

type TypeMeta = Pick<KindFacts, "apiVersion" | "kind" | "release">;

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

function recordOf(object: unknown): Fields {
  if (!isRecord(object)) throw new KubewireError(`expected an object, got ${typeName(object)}`);
  return object;
}

const pruneOnly: Steps = { prunes: true, defaults: false, checks: false };

function transform<T>(kind: SchemaFacts, object: unknown, steps: Steps): T {
  const { whole } = rootsOf(kind);
  return fromExact(clone(new Walk(steps, new Findings(), kind.scope).visit(toExact(recordOf(object)), whole))) as T;
}

/** A copy without the fields that the schema does not know, and without the nulls that it does not allow. */
export function prune<T>(kind: CustomKind<T>, object: object): T {
  return transform(kind, object, pruneOnly);
}

/** A copy with the schema's defaults filled in. */
export function applyDefaults<T>(kind: CustomKind<T>, object: object): T {
  return transform(kind, object, { prunes: false, defaults: true, checks: false });
}

/** Adds what the codec and the server add before any check: `apiVersion`, `kind` and a generated name. */
function completed({ apiVersion, kind }: TypeMeta, object: Fields, findings: Findings): Fields {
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

function judgeCustom(kind: SchemaFacts, fields: Fields, findings: Findings, options?: ValidateOptions): void {
  const { whole, withoutStatus } = rootsOf(kind, options?.kubernetes);
  // An aggregated API may have kinds that are only answered, as reviews are. Their objects need no name.
  const isStored = (kind as { verbs?: readonly string[] }).verbs?.includes("get") ?? true;
  const walk = (object: unknown, root: SchemaNode, into: Findings, steps = allSteps): Fields =>
    new Walk(steps, into, isStored ? kind.scope : undefined).visit(object, root) as Fields;
  const ofOld = new Findings();
  const old = options?.oldObject && walk(completed(kind, recordOf(options.oldObject), ofOld), whole, ofOld);
  let root = whole;
  if (kind.subresources["status"] !== undefined && options?.status !== "check") {
    const { status } = fields;
    // The server still reads the status before it drops it, and so notices unknown fields there.
    if (status !== undefined) walk(toExact({ status }), whole, findings, pruneOnly);
    if (status !== undefined || old) fields = { ...fields, status: old?.["status"] };
    if (old?.["status"] === undefined) root = withoutStatus;
  }
  const result = walk(fields, root, findings);
  const change = old ? new Change(result, old, whole) : undefined;
  if (change) {
    const hadDuplicates = ofOld.issues.some(({ code }) => code === "duplicate");
    findings.excuse((issue) => (issue.code === "duplicate" ? hadDuplicates : change.excuses(issue)));
  }
  if (kind.scalePaths) checkScale(result, kind.scalePaths, findings);
  checkRules(result, whole, findings, change);
}

function judgeBuiltIn(
  { apiVersion, kind, release }: TypeMeta,
  fields: Fields,
  findings: Findings,
  options?: ValidateOptions,
): void {
  const kinds = builtInKinds(options?.schemas ?? schemas);
  const facts = kinds.find(apiVersion, kind);
  if (!facts) {
    throw new KubewireError(
      `${apiVersion} ${kind} has no schema in Kubernetes ${kinds.release}; use a kind from "kubewire crd" or defineCrd, or pass the schemas from "kubewire generate"`,
    );
  }
  // A kind from `kubewire generate` is of another release than the package's schemas.
  const kubernetes = options?.kubernetes ?? options?.schemas?.release ?? release;
  kinds.judge(facts, fields, findings, kubernetes);
  if (kind === "CustomResourceDefinition" && findings.mistyped === 0) checkCrd(fields, findings, kubernetes);
}

const isUsersKey = (key: string): boolean => !/^\$(unknown|raw)/.test(key);

/**
 * Judges an object as the API server judges a write: after pruning and defaulting, and without changing it. The
 * server refuses it if there are `issues`. It has more rules for built-in kinds than are checked here.
 *
 * Schemas of custom kinds follow the server where it departs from JSON Schema:
 * - `null` fails every `enum`, even in a nullable field whose enum lists it.
 * - For a whole number, bounds are cut to whole numbers. So 0 passes `minimum: 0.5`, and 2 fails `multipleOf: 0.1`.
 * - A string field with a known `format` also takes an array. Unknown formats are ignored.
 * - Formats are Go's: `email` takes `Name <a@example.com>`, `ipv4` takes leading zeros, and `duration` takes `3 days`.
 * - Patterns are RE2. Integers past 2^53 are rounded for bounds, `multipleOf` and enums.
 *
 * CEL rules run once the object has no `type`, `required`, `enum` or `format` issue:
 * - They have the libraries of Kubernetes 1.36: strings, lists, sets, optionals, two-variable loops, regex, URL, IP,
 *   CIDR, quantity, semver and format. The messages from `format.dns1123Label().validate(name)` and the other formats
 *   are kubewire's own, and there is at most one.
 * - A rule may take 1,000,000 steps, and an object 10,000,000. Past that, the rule is an issue and no later rule runs.
 *   The server counts most steps more strictly, so it may refuse a costly rule that passes here. Regular expressions
 *   cost more here, so the budget stops a `findAll` or a large counted repeat that reads a long text many times.
 * - The host's time zone plays no part. Named zones come from `Intl`, and the zone `Local` is UTC.
 * - With `optionalOldSelf`, an object or a list in `oldSelf` is plain JSON, as on the server. A time in it is a string,
 *   a whole number is an `int`, and a field keeps its unescaped name. To compare a time with its old value, put the
 *   rule on the field itself.
 * - When lists of type `map` are compared or joined, a key whose name needs escaping, such as `namespace`, is ignored.
 *
 * A CustomResourceDefinition gets an `invalid` issue for each of these:
 * - A `rule` or `messageExpression` that does not parse, has the wrong types, names something unknown, or has a wrong
 *   constant pattern, time or format. If `kubernetes` is later than 1.36, an unknown function is only a warning.
 * - `oldSelf` below a list that is not of type `map`, or `optionalOldSelf` on a rule that does not use `oldSelf`.
 * - A `message` with line breaks, or a `fieldPath` that names no field.
 * - A `default` that has an unknown field, or breaks its schema or a rule. Defaults below it are not filled in first.
 *
 * In a built-in kind, a repeat that only server-side apply refuses, such as two variables of one name, is a warning.
 *
 * A kind from a Go module is checked for types, unknown fields, metadata, `+required`, `+enum` and `+k8s:` limits, but
 * not for `+kubebuilder:validation` limits. Inside a built-in type such as `PodSpec`, only types and unknown fields are
 * checked. In a kind from OpenAPI, a type that holds itself is checked only at its outer level.
 */
export function validate(kind: SchemaFacts | TypeMeta, object: unknown, options?: ValidateOptions): Verdict {
  if (typeof kind?.kind !== "string") throw new KubewireError(`expected a kind, got ${typeName(kind)}`);
  const isCustom = "schema" in kind;
  const findings = new Findings(options?.unknownFields === "report" ? (isCustom ? () => true : isUsersKey) : undefined);
  if (!isRecord(object)) findings.add("type", `must be of type object, not ${typeName(object)}`);
  else if (isCustom) judgeCustom(kind, completed(kind, object, findings), findings, options);
  else if ("catalog" in kind) judgeByCatalog(kind as CatalogFacts, completed(kind, object, findings), findings);
  else judgeBuiltIn(kind, completed(kind, object, findings), findings, options);
  return findings.verdict;
}
