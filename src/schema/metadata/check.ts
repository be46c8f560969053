// Mirrors `ValidateObjectMetaAccessor` in apimachinery's pkg/api/validation/objectmeta.go.
import type { Fields, Scope } from "kubewire/runtime";
import { isDnsLabel, isKindName, isLabelValue, isQualifiedName } from "../../core/objects/names.js";
import type { Findings } from "../findings.js";
import { utf8Length } from "../formats/addresses.js";
import { asPrefix, dnsLabel, labelValue, pathSegment, qualifiedName, type TextRule } from "./names.js";

/** Metadata whose types are known to be right. */
export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  generation?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: { operation?: string; fieldsType?: string }[];
}

const maxAnnotationBytes = 256 * 1024;

function checkAnnotations(annotations: Record<string, string>, findings: Findings): void {
  let units = 0;
  for (const key in annotations) {
    units += key.length + annotations[key]!.length;
    if (!isQualifiedName(key.toLowerCase()))
      findings.addAboutKey("invalid", `the key ${qualifiedName.message}`, "annotations", key);
  }
  if (units * 3 > maxAnnotationBytes && utf8Length(Object.entries(annotations).flat().join("")) > maxAnnotationBytes) {
    findings.add("bounds", `must not have more than ${maxAnnotationBytes} bytes`, "annotations");
  }
}

function checkOwners(owners: NonNullable<Metadata["ownerReferences"]>, findings: Findings): void {
  owners.forEach((owner, index) => {
    if (!/^([^/]*\/)?[^/]+$/.test(owner.apiVersion)) {
      findings.add("invalid", "must name a version", "ownerReferences", index, "apiVersion");
    }
    for (const key of ["kind", "name", "uid"] as const) {
      if (!owner[key]) findings.add("required", "is required", "ownerReferences", index, key);
    }
    if (owner.apiVersion === "v1" && owner.kind === "Event") {
      findings.add("invalid", "an Event cannot be an owner", "ownerReferences", index);
    }
  });
  // The server drops exact repeats before it counts.
  const controllers = owners.filter(({ controller }) => controller);
  if (new Set(controllers.map(({ apiVersion, kind, name, uid }) => `${apiVersion} ${kind} ${name} ${uid}`)).size > 1) {
    findings.add("invalid", "only one owner can be the controller", "ownerReferences");
  }
}

function checkFinalizers(finalizers: string[], findings: Findings): void {
  finalizers.forEach((finalizer, index) => {
    if (!isQualifiedName(finalizer)) findings.add("invalid", qualifiedName.message, "finalizers", index);
  });
  if (finalizers.includes("orphan") && finalizers.includes("foregroundDeletion")) {
    findings.add("invalid", "cannot hold both orphan and foregroundDeletion", "finalizers");
  }
}

function checkOwnName({ name, generateName }: Metadata, rule: TextRule, findings: Findings): void {
  if (generateName && !asPrefix(rule).test(generateName)) findings.add("invalid", rule.message, "generateName");
  else if (!name) findings.add("required", "is required, unless there is a generateName", "name");
  else if (!rule.test(name)) findings.add("invalid", rule.message, "name");
}

/** What the server checks of embedded metadata only; on the object itself it rewrites these fields. */
function checkEmbedded(
  { name = "", generateName = "", generation = 0, managedFields }: Metadata,
  findings: Findings,
): void {
  if (!pathSegment.test(name)) findings.add("invalid", pathSegment.message, "name");
  if (/[/%]/.test(generateName)) findings.add("invalid", 'must not hold "/" or "%"', "generateName");
  if (generation < 0) findings.add("bounds", "must be >= 0", "generation");
  managedFields?.forEach(({ operation, fieldsType = "FieldsV1" }, index) => {
    if ((operation !== "Apply" && operation !== "Update") || fieldsType !== "FieldsV1") {
      findings.add("invalid", "must be an Apply or Update of type FieldsV1", "managedFields", index);
    }
  });
}

export function checkLabels(labels: Record<string, string>, findings: Findings, ...steps: string[]): void {
  for (const key in labels) {
    if (!isQualifiedName(key)) findings.addAboutKey("invalid", `the key ${qualifiedName.message}`, ...steps, key);
    if (!isLabelValue(labels[key]!)) findings.add("invalid", labelValue.message, ...steps, key);
  }
}

export function checkTemplateMetadata({ labels, annotations }: Metadata, findings: Findings): void {
  if (labels) checkLabels(labels, findings, "labels");
  if (annotations) checkAnnotations(annotations, findings);
}

/** `scope` is the kind's, or undefined for a resource embedded in another. */
export function checkMetadata(
  metadata: Metadata,
  scope: Scope | undefined,
  nameRule: TextRule,
  findings: Findings,
): void {
  const { namespace, ownerReferences, finalizers } = metadata;
  if (scope) checkOwnName(metadata, nameRule, findings);
  else checkEmbedded(metadata, findings);
  if (namespace && scope !== "Cluster" && !isDnsLabel(namespace))
    findings.add("invalid", dnsLabel.message, "namespace");
  checkTemplateMetadata(metadata, findings);
  if (ownerReferences) checkOwners(ownerReferences, findings);
  if (finalizers) checkFinalizers(finalizers, findings);
}

export function checkEmbeddedTypeMeta({ apiVersion, kind }: Fields, findings: Findings): void {
  if (apiVersion === undefined) findings.add("required", "is required", "apiVersion");
  else if (typeof apiVersion !== "string" || !apiVersion || apiVersion.split("/").length > 2) {
    findings.add("invalid", "must be a version, or a group and a version", "apiVersion");
  }
  if (kind === undefined) findings.add("required", "is required", "kind");
  else if (typeof kind !== "string" || !isKindName(kind)) findings.add("invalid", "must be the name of a kind", "kind");
}
