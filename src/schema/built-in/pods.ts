// The server's rules that tie several fields of a pod or a workload together.
import type { StatefulSetSpec } from "kubewire/apps/v1";
import type { JobSpec } from "kubewire/batch/v1";
import type { PodSpec, PodTemplateSpec, ReplicationControllerSpec, ResourceRequirements } from "kubewire/core/v1";
import type { LabelSelector } from "kubewire/meta/v1";
import { KubewireError, type Fields, type Key } from "kubewire/runtime";
import { valueAt } from "../../core/input/manifests.js";
import { matchesLabels } from "../../core/objects/selectors.js";
import type { Findings, Issue } from "../findings.js";
import { amountOf } from "./checks.js";

export function checkResources({ requests, limits = {} }: ResourceRequirements, findings: Findings): void {
  for (const name in requests) {
    // The server rounds both up to thousandths first.
    const [request, limit] = [requests[name], limits[name]].map((each) => {
      const amount = amountOf(each);
      return amount && (amount + 999_999n) / 1_000_000n;
    });
    if (request! > limit!) findings.add("bounds", "must not be above its limit", "requests", name);
  }
}

export function checkContainerNames({ containers = [], initContainers }: PodSpec, findings: Findings): void {
  if (containers.length === 0) findings.add("required", "must have a container", "containers");
  const names = new Set(initContainers && containers.map(({ name }) => name));
  initContainers?.forEach(({ name }, index) => {
    if (names.has(name)) findings.add("duplicate", "is also a container's name", "initContainers", index, "name");
  });
}

/** `claims` are the volumes that a StatefulSet adds. */
function checkMounts(spec: PodSpec | undefined, findings: Findings, steps: Key[], claims: unknown[] = []): void {
  const volumes = new Set([...claims, ...(spec?.volumes ?? []).map(({ name }) => name)]);
  for (const list of ["initContainers", "containers"] as const) {
    spec?.[list]?.forEach(({ volumeMounts }, index) =>
      volumeMounts?.forEach(({ name }, mount) => {
        if (name && !volumes.has(name))
          findings.add("invalid", "must be the name of a volume", ...steps, list, index, "volumeMounts", mount, "name");
      }),
    );
  }
}

export const checkPod = ({ spec }: { spec?: PodSpec }, findings: Findings): void =>
  checkMounts(spec, findings, ["spec"]);

function checkTemplate(
  { spec }: PodTemplateSpec = {},
  policies: string[],
  findings: Findings,
  claims?: unknown[],
): void {
  checkMounts(spec, findings, ["template", "spec"], claims);
  if (!policies.includes(spec?.restartPolicy ?? "Always"))
    findings.add("enum", `must be ${policies.join(" or ")}`, "template", "spec", "restartPolicy");
}

function selects(selector: LabelSelector, template: PodTemplateSpec): boolean {
  const { matchLabels = {}, matchExpressions } = selector;
  const { labels = {} } = template.metadata ?? {};
  if (!matchExpressions) return Object.keys(matchLabels).every((key) => labels[key] === matchLabels[key]);
  try {
    return matchesLabels(template, selector);
  } catch (error) {
    // A selector that is not valid has an issue of its own.
    if (error instanceof KubewireError) return true;
    throw error;
  }
}

export function checkWorkload({ selector, template, volumeClaimTemplates }: StatefulSetSpec, findings: Findings): void {
  checkTemplate(
    template,
    ["Always"],
    findings,
    volumeClaimTemplates?.map(({ metadata }) => metadata?.name),
  );
  if (selector && !selects(selector, template ?? {}))
    findings.add("invalid", "must match the selector", "template", "metadata", "labels");
}

/** The faults that stop the server from reading an object at all, before any of its checks. */
const isDecodingFault = ({ code }: Issue): boolean => code === "type" || code === "format" || code === "unknown-field";

/** Makes a test for the issues of a StatefulSet that a server of a minor release does not look for. */
export function ignoredInStatefulSet(set: Fields, minor: number): (issue: Issue) => boolean {
  const claims = valueAt(set, ["spec", "volumeClaimTemplates"]);
  const claimNames = Array.isArray(claims) ? claims.map((claim) => valueAt(claim, ["metadata", "name"])) : [];
  return (issue) => {
    const { path, keys } = issue;
    if (isDecodingFault(issue)) return false;
    // Before 1.34 the server only read the templates; the pods were refused later.
    if (minor < 34) return /^spec\.(template\.spec|volumeClaimTemplates)/.test(path);
    // A claim template replaces each volume of its name before the checks.
    return (
      path.startsWith("spec.template.spec.volumes[") && claimNames.includes(valueAt(set, [...keys.slice(0, 5), "name"]))
    );
  };
}

export function checkReplicationController(
  { selector, template }: ReplicationControllerSpec,
  findings: Findings,
): void {
  if (template) checkWorkload({ selector: { matchLabels: selector }, template }, findings);
}

export const checkJob = ({ template }: JobSpec, findings: Findings): void =>
  checkTemplate(template, ["Never", "OnFailure"], findings);
