// Which built-in kinds a release serves, and how an object of each is judged.
import type { Fields } from "kubewire/runtime";
import { minorOf, splitApiVersion } from "../../core/objects/names.js";
import { groupBy } from "../../core/objects/values.js";
import { catalogOf, type BuiltInSchemas, type Catalog, type CatalogKind } from "../../definitions/catalog.js";
import type { Findings } from "../findings.js";
import { SchemaNode, type CheckedSchema } from "../validate/node.js";
import { allSteps, Walk } from "../validate/walk.js";
import { ignoredInStatefulSet } from "./pods.js";
import { catalogAsOf, nearestKnownMinor } from "./releases.js";
import { nameRuleOf } from "./rules.js";
import { asResource, schemaBuilder } from "./schemas.js";

export interface BuiltInKind extends CatalogKind {
  apiVersion: string;
  kind: string;
}

/** Upstream deletes an alpha kind's type at once. It keeps a beta kind's for some ten releases after it last served it. */
const betaTypesKeptFor = 10;

const isStable = (apiVersion: string): boolean => /v\d+$/.test(apiVersion);

const isServed = ({ introduced, removed }: CatalogKind, minor: number): boolean =>
  !(introduced && minor < minorOf(introduced)) && !(removed && minorOf(removed) <= minor);

/** Equal for words that differ in case, or in the order of their letters. */
const lettersOf = (word: string): string => word.toLowerCase().split("").sort().join("");

/** The schemas of the kinds as one release has them. */
interface ReleaseSchemas {
  schemaOf: ReturnType<typeof schemaBuilder>;
  roots: Map<BuiltInKind, SchemaNode>;
}

function rootSchemaOf(
  { apiVersion, kind, scope, $ref }: BuiltInKind,
  schemaOf: ReleaseSchemas["schemaOf"],
): CheckedSchema {
  // What an alpha or beta version asks of values changes from release to release.
  const schema = schemaOf($ref, scope && isStable(apiVersion) ? "all" : "types");
  return scope ? asResource(schema, nameRuleOf(kind)) : schema;
}

/** One release's built-in kinds. Each kind's schema is built on first use. */
export class BuiltInKinds {
  readonly release: string;
  readonly #all: BuiltInKind[];
  readonly #byVersion: Map<string, Map<string, BuiltInKind>>;
  readonly #groups: Set<string>;
  readonly #catalog: Catalog;
  readonly #minor: number;
  readonly #byMinor = new Map<number, ReleaseSchemas>();

  constructor(schemas: BuiltInSchemas) {
    const catalog = catalogOf(schemas);
    this.release = schemas.release;
    this.#all = Object.entries(catalog.kinds).map(([name, facts]) => {
      const [apiVersion = "", kind = ""] = name.split(" ");
      return { ...facts, apiVersion, kind };
    });
    const versions = groupBy(this.#all, ({ apiVersion }) => apiVersion);
    this.#byVersion = new Map(versions.map(([name, kinds]) => [name, new Map(kinds.map((each) => [each.kind, each]))]));
    this.#groups = new Set(versions.map(([name]) => splitApiVersion(name).group));
    this.#catalog = catalog;
    this.#minor = minorOf(schemas.release);
  }

  find(apiVersion: string, kind: string): BuiltInKind | undefined {
    return this.#byVersion.get(apiVersion)?.get(kind);
  }

  hasGroup(group: string): boolean {
    return this.#groups.has(group);
  }

  /** Such as `; use apps/v1 Deployment`: a kind that the release stores, and that is spelt alike. */
  adviceOn(apiVersion: string, kind: string, release: string): string {
    const { group } = splitApiVersion(apiVersion);
    const rank = (each: BuiltInKind): number =>
      (isStable(each.apiVersion) ? 0 : 2) + (splitApiVersion(each.apiVersion).group === group ? 0 : 1);
    const [best] = this.#all
      .filter((each) => each.scope && each.kind.length === kind.length && lettersOf(each.kind) === lettersOf(kind))
      .filter((each) => isServed(each, minorOf(release)))
      .reverse()
      .sort((one, other) => rank(one) - rank(other));
    return best && best !== this.find(apiVersion, kind) ? `; use ${best.apiVersion} ${best.kind}` : "";
  }

  #checkLifecycle(facts: BuiltInKind, release: string, findings: Findings): void {
    const { apiVersion, kind, introduced, deprecated, removed, replacement = "" } = facts;
    const minor = minorOf(release);
    if (isServed(facts, minor) && !(deprecated && minorOf(deprecated) <= minor)) return;
    const next = this.find(...(replacement.split(" ") as [string, string]));
    // A replacement may have been removed in its turn.
    const advice = next && isServed(next, minor) ? `; use ${replacement}` : this.adviceOn(apiVersion, kind, release);
    const say = (state: string): string => `${apiVersion} ${kind} ${state}${advice}`;
    if (minor < minorOf(introduced!))
      findings.add("version", say(`is not served before Kubernetes ${introduced}`), "apiVersion");
    else if (!isServed(facts, minor))
      findings.add("version", say(`was removed in Kubernetes ${removed}`), "apiVersion");
    else findings.warn("version", say(`is deprecated, and is removed in Kubernetes ${removed}`), "apiVersion");
  }

  /** Whether a release may serve kinds under an `apiVersion` that the catalog lacks. */
  mayLack(apiVersion: string, release: string): boolean {
    const minor = minorOf(release);
    if (minor >= this.#minor) return minor > this.#minor;
    return apiVersion.includes("alpha") || (apiVersion.includes("beta") && minor < this.#minor - betaTypesKeptFor);
  }

  #rootOf(facts: BuiltInKind, minor: number): SchemaNode {
    let schemas = this.#byMinor.get(minor);
    if (!schemas) {
      const catalog = minor === this.#minor ? this.#catalog : catalogAsOf(this.#catalog, minor);
      this.#byMinor.set(minor, (schemas = { schemaOf: schemaBuilder(catalog), roots: new Map() }));
    }
    let root = schemas.roots.get(facts);
    if (!root) schemas.roots.set(facts, (root = new SchemaNode(rootSchemaOf(facts, schemas.schemaOf))));
    return root;
  }

  /** Adds what a server of a release would find wrong with an object. */
  judge(facts: BuiltInKind, object: Fields, findings: Findings, release: string = this.release): void {
    const minor = release === this.release ? this.#minor : minorOf(release);
    const fieldsMinor = nearestKnownMinor(minor, this.#minor);
    if (facts.removed || minor !== this.#minor) this.#checkLifecycle(facts, release, findings);
    if (minor !== this.#minor) findings.fieldsRelease = `1.${fieldsMinor}`;
    if (minor !== fieldsMinor) {
      const message = `is checked against the fields of Kubernetes 1.${fieldsMinor}, since those of 1.${minor} are not known`;
      findings.warn("version", message);
    }
    new Walk(allSteps, findings, facts.scope).visit(object, this.#rootOf(facts, fieldsMinor));
    if (facts.kind === "StatefulSet" && findings.issues.length > 0)
      findings.excuse(ignoredInStatefulSet(object, minor));
  }
}

const known = new WeakMap<BuiltInSchemas, BuiltInKinds>();

export const builtInKinds = (schemas: BuiltInSchemas): BuiltInKinds =>
  known.get(schemas) ?? known.set(schemas, new BuiltInKinds(schemas)).get(schemas)!;
