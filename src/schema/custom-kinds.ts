// The custom kinds that one run of `kubewire validate` knows.
import { formatPath } from "kubewire/runtime";
import { InputError, Position } from "../core/input/errors.js";
import { valueAt, type Manifest } from "../core/input/manifests.js";
import { splitApiVersion } from "../core/objects/names.js";
import { groupBy } from "../core/objects/values.js";
import { factsOf } from "../definitions/facts.js";
import { isCrd, readDefinitions, type Definition } from "../definitions/read-crds.js";
import type { SchemaFacts } from "../definitions/schema.js";
import type { Remark } from "./remarks.js";

export class CustomKinds {
  /** By `<group> <kind>`. */
  readonly #definitions = new Map<string, Definition>();
  /** By `<apiVersion> <kind>`, made on first use. */
  readonly #kinds = new Map<string, SchemaFacts>();
  readonly #faults = new Map<Manifest, Remark>();

  /** A CRD in `given` comes before one of its name among `manifests`. `groups` limits those among the manifests. */
  constructor(given: Definition[], manifests: Manifest[], groups: string[] | undefined) {
    const crds = manifests.filter(
      ({ value }) => isCrd(value) && valueAt(value, ["apiVersion"]) === "apiextensions.k8s.io/v1",
    );
    const found = groupBy(crds, ({ value }) => `${valueAt(value, ["metadata", "name"])}`)
      .flatMap(([, copies]) => this.#merge(copies))
      .filter(({ group }) => groups?.includes(group) ?? true);
    for (const each of [...found, ...given]) this.#definitions.set(`${each.group} ${each.kind}`, each);
  }

  /** Merges the copies of one CRD as far as they agree. A broken copy is an error, and one that disagrees a warning. */
  #merge(copies: Manifest[]): Definition[] {
    const usable: Manifest[] = [];
    let merged: Definition[] = [];
    for (const copy of copies) {
      let level: Remark["level"] = "error";
      try {
        const own = readDefinitions([copy]);
        level = "warning";
        merged = usable.length > 0 ? readDefinitions([...usable, copy]) : own;
        usable.push(copy);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const { file, line, keys = [], reason, code } = error;
        const message = level === "warning" ? `${reason}, which is the copy in use` : reason;
        this.#faults.set(copy, { where: () => new Position(file, line), level, message, path: formatPath(keys), code });
      }
    }
    return merged;
  }

  #definitionOf(apiVersion: string, kind: string): Definition | undefined {
    return this.#definitions.get(`${splitApiVersion(apiVersion).group} ${kind}`);
  }

  /** Why a CRD among the manifests is not in use. */
  faultOf(crd: Manifest): Remark | undefined {
    return this.#faults.get(crd);
  }

  /** The versions in which a kind is served. Undefined if no CRD defines the kind. */
  versionsOf(apiVersion: string, kind: string): string[] | undefined {
    return this.#definitionOf(apiVersion, kind)?.versions.map(({ name }) => name);
  }

  /** The kind, if its CRD serves that version. */
  find(apiVersion: string, kind: string): SchemaFacts | undefined {
    const key = `${apiVersion} ${kind}`;
    const definition = this.#definitionOf(apiVersion, kind);
    const version = definition?.versions.find(({ name }) => name === splitApiVersion(apiVersion).version);
    if (definition && version && !this.#kinds.has(key)) this.#kinds.set(key, factsOf(definition, version));
    return this.#kinds.get(key);
  }
}
