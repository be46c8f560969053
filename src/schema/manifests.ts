// Judges manifests of any kind: by the CRDs that were given, by those among the manifests, or as built-in kinds.
import { isRecord, formatPath, type Fields, type Key } from "kubewire/runtime";
import { schemas } from "kubewire/schemas";
import { InputError, Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { minorOf, splitApiVersion } from "../core/objects/names.js";
import { groupBy, type Located } from "../core/objects/values.js";
import { isCrd, readDefinitions, type Definition } from "../definitions/read-crds.js";
import { factsOf } from "../definitions/facts.js";
import type { SchemaFacts } from "../definitions/schema.js";
import { builtInKinds } from "./built-in/kinds.js";
import { validate } from "./validate/operations.js";

/** What is to say about one place in a manifest. */
export interface Remark {
  /** Such as `widget.yaml:6`. Finding the line takes time. */
  where(): Position;
  level: "error" | "warning" | "unchecked";
  message: string;
  /** Such as `Widget/first`. */
  object?: string;
  path?: string;
  code?: string;
}

export interface Judgement {
  /** `foreign` is a document that is not meant for an API server. */
  outcome: "checked" | "skipped" | "unreadable" | "foreign";
  remarks: Remark[];
}

export interface JudgeOptions {
  /** The server's release. */
  kubernetes?: string | undefined;
  /** Makes errors of unknown fields and of kinds without a CRD. */
  strict?: boolean | undefined;
  /** Leaves out the manifests' CRDs of other groups. */
  groups?: string[] | undefined;
}

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});

const remarkOn = ({ locate }: Manifest, keys: Key[], level: Remark["level"], message: string): Remark => ({
  where: () => locate(keys),
  level,
  message,
});

export class Judge {
  readonly #options: JudgeOptions;
  readonly #builtIn = builtInKinds(schemas);
  readonly #definitions = new Map<string, Definition>();
  readonly #kinds = new Map<string, SchemaFacts>();
  /** What is wrong with the CRDs among the manifests, beyond their types. */
  readonly #crdFaults = new Map<Manifest, Remark>();

  /** A CRD in `definitions` comes before one of its name among `manifests`. */
  constructor(definitions: Definition[], manifests: Manifest[], options: JudgeOptions) {
    // A release that is none fails once, here, and not for each file.
    if (options.kubernetes !== undefined) minorOf(options.kubernetes);
    this.#options = options;
    const crds = manifests.filter(
      ({ value }) => isCrd(value) && fieldsOf(value)["apiVersion"] === "apiextensions.k8s.io/v1",
    );
    const copies = groupBy(crds, ({ value }) => `${fieldsOf(fieldsOf(value)["metadata"])["name"]}`);
    const found = copies
      .flatMap(([, each]) => this.#read(each))
      .filter(({ group }) => options.groups?.includes(group) ?? true);
    for (const each of [...found, ...definitions]) this.#definitions.set(`${each.group} ${each.kind}`, each);
  }

  /** Merges the copies of one CRD as far as they agree. */
  #read(copies: Manifest[]): Definition[] {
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
        const message = reason + (level === "warning" ? ", which is the copy in use" : "");
        this.#crdFaults.set(copy, {
          where: () => new Position(file, line),
          level,
          message,
          path: formatPath(keys),
          code,
        });
      }
    }
    return merged;
  }

  #customKind(apiVersion: string, kind: string, definition: Definition): SchemaFacts | undefined {
    const key = `${apiVersion} ${kind}`;
    const version = definition.versions.find(({ name }) => name === splitApiVersion(apiVersion).version);
    if (version && !this.#kinds.has(key)) this.#kinds.set(key, factsOf(definition, version));
    return this.#kinds.get(key);
  }

  #unknown(manifest: Manifest, apiVersion: string, kind: string): Judgement {
    const { release } = this.#builtIn;
    const { kubernetes = release, strict } = this.#options;
    const { group } = splitApiVersion(apiVersion);
    const advice = this.#builtIn.adviceOn(apiVersion, kind, kubernetes);
    const isBuiltIn = /v\d/.test(apiVersion) && this.#builtIn.hasGroup(group);
    // A CRD's group has a dot, and every object has metadata.
    const isConfiguration =
      group.endsWith(".config.k8s.io") || !fieldsOf(manifest.value)["metadata"] || !(isBuiltIn || group.includes("."));
    if (isConfiguration && !advice)
      return {
        outcome: "foreign",
        remarks: [remarkOn(manifest, ["kind"], "error", `${apiVersion} ${kind} is not a kind that a server stores`)],
      };
    if (group.includes(".") && !isBuiltIn) {
      const message = `no CRD was given for ${apiVersion} ${kind}`;
      return { outcome: "skipped", remarks: [remarkOn(manifest, ["kind"], strict ? "error" : "warning", message)] };
    }
    // A newer release may have new kinds, and an older one alpha kinds that are gone.
    const mayExist =
      minorOf(kubernetes) > minorOf(release) ||
      (minorOf(kubernetes) < minorOf(release) && apiVersion.includes("alpha"));
    const message = `Kubernetes ${release} has no ${apiVersion} ${kind}${advice}`;
    return {
      outcome: mayExist ? "skipped" : "unreadable",
      remarks: [remarkOn(manifest, ["kind"], mayExist ? "warning" : "error", message)],
    };
  }

  #check(manifest: Manifest, kind: Parameters<typeof validate>[0]): Judgement {
    const { kubernetes, strict } = this.#options;
    const {
      issues,
      unchecked,
      warnings = [],
    } = validate(kind, manifest.value, { unknownFields: "report", kubernetes });
    const { name } = fieldsOf(fieldsOf(manifest.value)["metadata"]);
    const object = typeof name === "string" ? `${kind.kind}/${name.slice(0, 253)}` : kind.kind;
    const about = (
      level: Remark["level"],
      { keys, path, code, message }: Located & { code?: string; message: string },
    ): Remark => ({
      ...remarkOn(manifest, keys, level, message),
      object,
      path,
      code,
    });
    const remarks = [
      ...issues.map((issue) => about(issue.code === "unknown-field" && !strict ? "warning" : "error", issue)),
      ...warnings.map((warning) => about("warning", warning)),
      ...unchecked.map((each) => about("unchecked", { ...each, message: `${each.rule} (${each.reason})` })),
    ];
    const fault = this.#crdFaults.get(manifest);
    if (fault && !remarks.some(({ level }) => level === "error")) remarks.push({ ...fault, object });
    return { outcome: "checked", remarks };
  }

  judge(manifest: Manifest): Judgement {
    const { apiVersion, kind, metadata } = fieldsOf(manifest.value);
    if (!apiVersion || !kind || typeof apiVersion !== "string" || typeof kind !== "string") {
      const remarks = [remarkOn(manifest, [], "error", "expected an object with apiVersion and kind")];
      return { outcome: (apiVersion || kind) && metadata ? "unreadable" : "foreign", remarks };
    }
    const definition = this.#definitions.get(`${splitApiVersion(apiVersion).group} ${kind}`);
    const facts = definition ? this.#customKind(apiVersion, kind, definition) : this.#builtIn.find(apiVersion, kind);
    if (facts) return this.#check(manifest, facts);
    if (!definition) return this.#unknown(manifest, apiVersion, kind);
    const served = definition.versions.map(({ name }) => name).join(", ") || "none";
    const message = `${kind} is not served as ${apiVersion}; its versions are: ${served}`;
    return { outcome: "unreadable", remarks: [remarkOn(manifest, ["apiVersion"], "error", message)] };
  }
}
