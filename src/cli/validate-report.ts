import type { Definition } from "../generator/crd/definitions.js";
import { factsOf } from "../generator/crd/facts.js";
import type { Manifest } from "../generator/crd/place.js";
import { KubewireError } from "../runtime/errors.js";
import { isRecord } from "../runtime/objects.js";
import { validate } from "../schema/operations.js";
import { formatsIgnoredBy } from "../schema/releases.js";
import type { Place, SchemaFacts } from "../schema/types.js";
import { expandSources, readManifests } from "./inputs.js";

export interface ReportOptions {
  kubernetes?: string;
  strict?: boolean;
  showUnchecked?: boolean;
}

/** The built-in groups have no dot, or are among these. Other groups under k8s.io belong to CRDs. */
const builtInGroup =
  /^[^.]*$|^(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io$|\.config\.k8s\.io$/;

/** One finding takes one line, whatever the input holds. */
const print = (line: string): void => console.log(line.replace(/[\p{Cc}\u2028\u2029][\s\p{Cc}]*/gu, " "));

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

class Report {
  errors = 0;
  warnings = 0;
  checked = 0;
  skipped = 0;
  rules = 0;
  readonly #kinds = new Map<string, SchemaFacts>();
  readonly #definitions: Map<string, Definition>;
  readonly #options: ReportOptions;

  constructor(definitions: Definition[], options: ReportOptions) {
    // A release that is none fails once, here, and not for each file.
    if (options.kubernetes !== undefined) formatsIgnoredBy(options.kubernetes);
    this.#options = options;
    this.#definitions = new Map(definitions.map((each) => [`${each.group} ${each.kind}`, each]));
    for (const definition of definitions) {
      for (const version of definition.versions) {
        const facts = factsOf(definition, version);
        this.#kinds.set(`${facts.apiVersion} ${facts.kind}`, facts);
      }
    }
  }

  #complain(where: string, message: string, isMild = false): void {
    const isWarning = isMild && !this.#options.strict;
    if (isWarning) this.warnings++;
    else this.errors++;
    print(`${where}: ${isWarning ? "warning" : "error"}: ${message}`);
  }

  #addUnknownKind({ locate }: Manifest, apiVersion: string, kind: string): void {
    const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
    const served = this.#definitions.get(`${group} ${kind}`)?.versions.map(({ name }) => name);
    if (served) {
      const message = `${kind} is not served as ${apiVersion}; its versions are: ${served.join(", ") || "none"}`;
      return this.#complain(locate(["apiVersion"]), message);
    }
    this.skipped++;
    if (!builtInGroup.test(group)) this.#complain(locate(["kind"]), `no CRD was given for ${apiVersion} ${kind}`, true);
  }

  add(manifest: Manifest): void {
    const { value, locate } = manifest;
    const { apiVersion, kind, metadata } = isRecord(value) ? value : ({} as Record<string, unknown>);
    if (!apiVersion || !kind || typeof apiVersion !== "string" || typeof kind !== "string") {
      return this.#complain(locate([]), "expected an object with apiVersion and kind");
    }
    const facts = this.#kinds.get(`${apiVersion} ${kind}`);
    if (!facts) return this.#addUnknownKind(manifest, apiVersion, kind);
    const name = isRecord(metadata) && typeof metadata["name"] === "string" ? `/${metadata["name"].slice(0, 253)}` : "";
    const about = ({ path }: Place): string => `${kind}${name}: ${path && `${path}: `}`;
    const { issues, unchecked } = validate(facts, value, {
      unknownFields: "report",
      kubernetes: this.#options.kubernetes,
    });
    for (const issue of issues)
      this.#complain(locate(issue.keys), about(issue) + issue.message, issue.code === "unknown-field");
    for (const rule of this.#options.showUnchecked ? unchecked : [])
      print(`${locate(rule.keys)}: unchecked: ${about(rule)}${rule.rule}`);
    this.checked++;
    this.rules += unchecked.length;
  }

  summary(): string {
    return [
      `${counted(this.checked, "object")} checked: ${counted(this.errors, "error")}, ${counted(this.warnings, "warning")}`,
      ...(this.skipped > 0 ? [`${this.skipped} of other kinds skipped`] : []),
      ...(this.rules > 0 ? [`${counted(this.rules, "CEL rule")} not checked`] : []),
    ].join("; ");
  }
}

/** Prints what is wrong with the manifests, and says whether they pass. A file that cannot be read stops no other. */
export async function reportOn(sources: string[], definitions: Definition[], options: ReportOptions): Promise<boolean> {
  const report = new Report(definitions, options);
  for (const source of expandSources(sources)) {
    try {
      for (const manifest of await readManifests(source)) report.add(manifest);
    } catch (error) {
      if (!(error instanceof KubewireError)) throw error;
      report.errors++;
      console.error(`error: ${error.message}`);
    }
  }
  console.error(report.summary());
  if (report.errors + report.checked === 0)
    throw new KubewireError("no object in the input is of a kind that the CRDs define");
  return report.errors === 0;
}
