// Mirrors `ValidateObjectMetaAccessor` in apimachinery's pkg/api/validation/objectmeta.go.
import type { Fields, Scope } from "kubewire/runtime";
import { isDnsLabel, isDnsSubdomain, isKindName, isLabelValue, isQualifiedName } from "../../core/names.js";
import type { Findings } from "../findings.js";
import { utf8Length } from "../formats/addresses.js";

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
const word = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
const qualifiedName = `${word}, perhaps after a DNS subdomain and "/"`;
const dnsLabel = 'must be at most 63 lower-case letters, digits and "-", with no "-" at an end';
const subdomain = 'must be at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end';

function checkAnnotations(annotations: Record<string, string>, findings: Findings): void {
  let units = 0;
  for (const key in annotations) {
    units += key.length + annotations[key]!.length;
    if (!isQualifiedName(key.toLowerCase()))
      findings.add("invalid", `the key must be ${qualifiedName}`, "annotations", key);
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
    if (!isQualifiedName(finalizer)) findings.add("invalid", `must be ${qualifiedName}`, "finalizers", index);
  });
  if (finalizers.includes("orphan") && finalizers.includes("foregroundDeletion")) {
    findings.add("invalid", "cannot hold both orphan and foregroundDeletion", "finalizers");
  }
}

function checkOwnName({ name, generateName }: Metadata, findings: Findings): void {
  // The server takes a final hyphen, with the character before it, for one letter.
  if (generateName && !isDnsSubdomain(generateName.replace(/.-$/s, "a")))
    findings.add("invalid", subdomain, "generateName");
  else if (!name) findings.add("required", "is required, unless there is a generateName", "name");
  else if (!isDnsSubdomain(name)) findings.add("invalid", subdomain, "name");
}

/** What the server checks of embedded metadata only; on the object itself it rewrites these fields. */
function checkEmbedded(
  { name = "", generateName = "", generation = 0, managedFields }: Metadata,
  findings: Findings,
): void {
  if (/^\.\.?$|[/%]/.test(name)) findings.add("invalid", 'must not be "." or "..", nor hold "/" or "%"', "name");
  if (/[/%]/.test(generateName)) findings.add("invalid", 'must not hold "/" or "%"', "generateName");
  if (generation < 0) findings.add("bounds", "must be >= 0", "generation");
  managedFields?.forEach(({ operation, fieldsType = "FieldsV1" }, index) => {
    if ((operation !== "Apply" && operation !== "Update") || fieldsType !== "FieldsV1") {
      findings.add("invalid", "must be an Apply or Update of type FieldsV1", "managedFields", index);
    }
  });
}

/** `scope` is the kind's, or undefined for a resource embedded in another. */
export function checkMetadata(metadata: Metadata, scope: Scope | undefined, findings: Findings): void {
  const { namespace, labels, annotations, ownerReferences, finalizers } = metadata;
  (scope ? checkOwnName : checkEmbedded)(metadata, findings);
  if (namespace && scope !== "Cluster" && !isDnsLabel(namespace)) findings.add("invalid", dnsLabel, "namespace");
  for (const key in labels) {
    if (!isQualifiedName(key)) findings.add("invalid", `the key must be ${qualifiedName}`, "labels", key);
    if (!isLabelValue(labels[key]!)) findings.add("invalid", `must be empty or ${word}`, "labels", key);
  }
  if (annotations) checkAnnotations(annotations, findings);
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
