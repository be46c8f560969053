import { isRecord, type Fields, type Key } from "kubewire/runtime";
import type { Manifest } from "../core/manifests.js";
import { splitApiVersion } from "../core/names.js";
import type { Located } from "../core/values.js";
import type { Definition } from "../crd/definitions.js";
import { factsOf } from "../crd/facts.js";
import { formatsIgnoredBy } from "./formats/releases.js";
import { validate } from "./validate/operations.js";

/** What is to say about one place in a manifest. */
export interface Remark {
  /** Such as `widget.yaml:6`. Finding the line takes time. */
  where(): string;
  level: "error" | "warning" | "unchecked";
  message: string;
}

export interface Judgement {
  outcome: "checked" | "skipped" | "unreadable";
  remarks: Remark[];
}

/** The built-in groups have no dot, or are among these. Other groups under k8s.io belong to CRDs. */
const builtInGroup =
  /^[^.]*$|^(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io$|\.config\.k8s\.io$/;

/** Judges manifests by the given CRDs. `kubernetes` is the server's release. */
export function createJudge(definitions: Definition[], kubernetes?: string): (manifest: Manifest) => Judgement {
  // A release that is none fails once, here, and not for each file.
  if (kubernetes !== undefined) formatsIgnoredBy(kubernetes);
  const byName = new Map(definitions.map((each) => [`${each.group} ${each.kind}`, each]));
  const allFacts = definitions.flatMap((each) => each.versions.map((version) => factsOf(each, version)));
  const kinds = new Map(allFacts.map((facts) => [`${facts.apiVersion} ${facts.kind}`, facts]));

  return ({ value, locate }) => {
    const remark = (level: Remark["level"], keys: Key[], message: string): Remark => ({
      where: () => locate(keys),
      level,
      message,
    });
    const refuse = (keys: Key[], message: string): Judgement => ({
      outcome: "unreadable",
      remarks: [remark("error", keys, message)],
    });
    const { apiVersion, kind, metadata } = isRecord(value) ? value : ({} as Fields);
    if (!apiVersion || !kind || typeof apiVersion !== "string" || typeof kind !== "string") {
      return refuse([], "expected an object with apiVersion and kind");
    }
    const facts = kinds.get(`${apiVersion} ${kind}`);
    if (!facts) {
      const { group } = splitApiVersion(apiVersion);
      const served = byName.get(`${group} ${kind}`)?.versions.map(({ name }) => name);
      if (served)
        return refuse(
          ["apiVersion"],
          `${kind} is not served as ${apiVersion}; its versions are: ${served.join(", ") || "none"}`,
        );
      const remarks = builtInGroup.test(group)
        ? []
        : [remark("warning", ["kind"], `no CRD was given for ${apiVersion} ${kind}`)];
      return { outcome: "skipped", remarks };
    }
    const name = isRecord(metadata) && typeof metadata["name"] === "string" ? `/${metadata["name"].slice(0, 253)}` : "";
    const about = (level: Remark["level"], { keys, path }: Located, text: string): Remark =>
      remark(level, keys, `${kind}${name}: ${path && `${path}: `}${text}`);
    const { issues, unchecked } = validate(facts, value, { unknownFields: "report", kubernetes });
    const faults = issues.map((issue) =>
      about(issue.code === "unknown-field" ? "warning" : "error", issue, issue.message),
    );
    return {
      outcome: "checked",
      remarks: [...faults, ...unchecked.map((rule) => about("unchecked", rule, rule.rule))],
    };
  };
}
