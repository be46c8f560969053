// Judges manifests of any kind: by the CRDs that were given, by those among the manifests, or as built-in kinds.
import { schemas } from "kubewire/schemas";
import { fieldsOf, valueAt, type Manifest } from "../core/input/manifests.js";
import { nameFalseSpace } from "../core/input/spaces.js";
import { minorOf, splitApiVersion } from "../core/objects/names.js";
import type { Definition } from "../definitions/read-crds.js";
import { builtInKinds } from "./built-in/kinds.js";
import { nearestKnownMinor, releaseName } from "./built-in/releases.js";
import { CustomKinds } from "./custom-kinds.js";
import type { Issue, Verdict } from "./findings.js";
import { defaultChecker, placeholderBehind, placeholderIn, type Placeholder } from "./placeholders.js";
import { remarkOn, type Remark } from "./remarks.js";
import { validate } from "./validate/operations.js";

/** What came of one manifest. */
export interface Judgement {
  /**
   * - `checked`: its kind is known, and it was validated.
   * - `skipped`: its kind may exist, but we have no schema for it.
   * - `unreadable`: it is meant for a server, and no server would know what it is.
   * - `foreign`: it is not meant for a server. That is an error only in a file that the user named.
   */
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

const whyNotChecked: Record<Placeholder, string> = {
  encrypted: "is encrypted with SOPS",
  variable: "holds a variable",
  rewritten: "is set by a kustomization",
};

/** A false space looks right in an editor, so a message about text that holds one says so. */
function hintOn(...texts: unknown[]): string {
  const space = nameFalseSpace(texts.filter((text) => typeof text === "string").join(""));
  return space ? `; the text holds ${space}` : "";
}

/** A document without `apiVersion` or `kind` is another tool's, unless it looks like a manifest with a slip in it. */
function judgeWithoutKind(manifest: Manifest): Judgement {
  const { value } = manifest;
  const { apiVersion, kind, metadata } = fieldsOf(value);
  const keys = Object.keys(fieldsOf(value));
  // With a false space after each colon, a whole manifest reads as one string.
  const text = typeof value === "string" ? value : keys.join();
  const hint = text.includes("apiVersion") ? hintOn(text) : "";
  const isMiscased = ["apiversion", "kind", "metadata"].every((name) => keys.some((key) => key.toLowerCase() === name));
  const isManifest = hint || isMiscased || ((apiVersion || kind) && metadata);
  const remarks = [remarkOn(manifest, [], "error", `expected an object with apiVersion and kind${hint}`)];
  return { outcome: isManifest ? "unreadable" : "foreign", remarks };
}

/** Judges the manifests of one run of `kubewire validate`. */
export class Judge {
  readonly #options: JudgeOptions;
  readonly #builtIn = builtInKinds(schemas);
  readonly #custom: CustomKinds;
  /** Whether Flux applies the manifests. Otherwise nothing that we know of fills in variables. */
  readonly #usesFlux: boolean;

  /** A CRD in `definitions` comes before one of its name among `manifests`. */
  constructor(definitions: Definition[], manifests: Manifest[], options: JudgeOptions) {
    // A misspelt release fails once, here, and not for each file.
    if (options.kubernetes !== undefined) minorOf(options.kubernetes);
    this.#options = options;
    this.#custom = new CustomKinds(definitions, manifests, options.groups);
    this.#usesFlux = manifests.some(({ value }) => `${fieldsOf(value)["apiVersion"]}`.includes(".toolkit.fluxcd.io/"));
  }

  /** How the checks of built-in kinds fall short of the server's release. Undefined if that release is our own. */
  get releaseNote(): string | undefined {
    const { release } = this.#builtIn;
    const { kubernetes = release } = this.#options;
    const [wanted, own] = [releaseName(kubernetes), releaseName(release)];
    if (wanted === own) return undefined;
    const fields = `1.${nearestKnownMinor(minorOf(kubernetes), minorOf(release))}`;
    return `the server is Kubernetes ${wanted}; built-in kinds are checked against the fields of ${fields}, and their values by the rules of ${own}`;
  }

  #judgeUnknownKind(manifest: Manifest, apiVersion: string, kind: string): Judgement {
    const { release } = this.#builtIn;
    const { kubernetes = release, strict } = this.#options;
    const judgement = (outcome: Judgement["outcome"], level: Remark["level"], message: string): Judgement => ({
      outcome,
      remarks: [remarkOn(manifest, ["kind"], level, message + hintOn(apiVersion, kind))],
    });
    const placeholder = placeholderIn(fieldsOf(manifest.value), [apiVersion, kind]);
    if (placeholder) return judgement("skipped", this.#levelOf(placeholder), `the kind ${whyNotChecked[placeholder]}`);
    if (/^\s|\s$/.test(apiVersion) || /^\s|\s$/.test(kind))
      return judgement("unreadable", "error", "apiVersion and kind must not start or end with a space");
    const { group } = splitApiVersion(apiVersion);
    const advice = this.#builtIn.adviceOn(apiVersion, kind, kubernetes);
    const isBuiltIn = /v\d/.test(apiVersion) && this.#builtIn.hasGroup(group);
    // A CRD's group has a dot, and every object has metadata.
    const isConfiguration =
      group.endsWith(".config.k8s.io") || !fieldsOf(manifest.value)["metadata"] || !(isBuiltIn || group.includes("."));
    if (isConfiguration && !advice)
      return judgement("foreign", "error", `${apiVersion} ${kind} is not a kind that a server stores`);
    if (group.includes(".") && !isBuiltIn)
      return judgement("skipped", strict ? "error" : "warning", `no CRD was given for ${apiVersion} ${kind}`);
    if (this.#builtIn.mayLack(apiVersion, kubernetes)) {
      const message = `Kubernetes ${release} has no ${apiVersion} ${kind}, and kubewire cannot tell whether ${releaseName(kubernetes)} has`;
      return judgement("skipped", "warning", message + advice);
    }
    const name = this.#options.kubernetes ? releaseName(kubernetes) : release;
    return judgement("unreadable", "error", `Kubernetes ${name} has no ${apiVersion} ${kind}${advice}`);
  }

  #levelOf(placeholder: Placeholder): Remark["level"] {
    return placeholder === "variable" && !this.#usesFlux ? "warning" : "passed-over";
  }

  #check(manifest: Manifest, kind: Parameters<typeof validate>[0]): Judgement {
    const { kubernetes, strict } = this.#options;
    const verdictOn = (value: unknown): Verdict => validate(kind, value, { unknownFields: "report", kubernetes });
    const { issues, unchecked, warnings = [] } = verdictOn(manifest.value);
    const { name } = fieldsOf(fieldsOf(manifest.value)["metadata"]);
    const object = typeof name === "string" ? `${kind.kind}/${name.slice(0, 253)}` : kind.kind;
    const faultOfDefault = defaultChecker(manifest.value, (value) => verdictOn(value).issues);

    const about = ({ keys, path, code }: Issue, level: Remark["level"], text: string): Remark => ({
      ...remarkOn(manifest, keys, level, text),
      path,
      code,
    });

    const remarkOnIssue = (issue: Issue): Remark => {
      const { keys, code, message } = issue;
      const placeholder = placeholderBehind(issue, manifest);
      if (!placeholder) {
        const level = code === "unknown-field" && !strict ? "warning" : "error";
        return about(issue, level, message + hintOn(keys.at(-1), valueAt(manifest.value, keys)));
      }
      const fault = placeholder === "variable" && faultOfDefault(issue);
      if (fault) return { ...about(issue, "error", `the variable's default ${fault.message}`), code: fault.code };
      return about(issue, this.#levelOf(placeholder), `${whyNotChecked[placeholder]}, so it is not checked`);
    };

    const remarks: Remark[] = [
      ...issues.map(remarkOnIssue),
      // `releaseNote` says once what `validate` says of each whole object.
      ...warnings
        .filter(({ code, path }) => code !== "version" || path !== "")
        .map((warning) => about(warning, "warning", warning.message)),
      ...unchecked.map(({ keys, path, rule, reason }) => ({
        ...remarkOn(manifest, keys, "unchecked", `${rule} (${reason})`),
        path,
      })),
    ];
    const fault = this.#custom.faultOf(manifest);
    if (fault && !remarks.some(({ level }) => level === "error")) remarks.push(fault);
    return { outcome: "checked", remarks: remarks.map((remark) => ({ ...remark, object })) };
  }

  /** Finds the manifest's kind, and validates the manifest by it. */
  judge(manifest: Manifest): Judgement {
    const { apiVersion, kind, metadata } = fieldsOf(manifest.value);
    if (!apiVersion || !kind || typeof apiVersion !== "string" || typeof kind !== "string") {
      return judgeWithoutKind(manifest);
    }
    if (valueAt(metadata, ["annotations", "config.kubernetes.io/local-config"]) === "true") {
      const remarks = [
        remarkOn(manifest, [], "passed-over", "it is marked as local-config, which kustomize leaves out"),
      ];
      return { outcome: "foreign", remarks };
    }
    const served = this.#custom.versionsOf(apiVersion, kind);
    const facts = served ? this.#custom.find(apiVersion, kind) : this.#builtIn.find(apiVersion, kind);
    if (facts) return this.#check(manifest, facts);
    if (!served) return this.#judgeUnknownKind(manifest, apiVersion, kind);
    const message = `${kind} is not served as ${apiVersion}; its versions are: ${served.join(", ") || "none"}`;
    return { outcome: "unreadable", remarks: [remarkOn(manifest, ["apiVersion"], "error", message)] };
  }
}
