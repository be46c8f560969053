// The record of a set of objects, by Kubernetes' ApplySet specification (KEP-3659). Each member has a label with the
// set's id. A Secret, the parent, lists the kinds and namespaces in which members may be.
import { isRecord, KubewireError, typeName } from "kubewire/runtime";
import { isDnsSubdomain, joinKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { retry } from "../../core/async/retry.js";
import { fieldsOf, hasPath } from "../apply/field-sets.js";
import { entriesOf } from "../apply/ownership.js";
import { isAlreadyExists, isConflict } from "../errors.js";
import { toBase64Url } from "../transport/request.js";
import { identityOf, locatingErrors, type Entry } from "./entries.js";
import type { Run, UntypedHandle } from "./run.js";

export const memberLabel = "applyset.kubernetes.io/part-of";
const idLabel = "applyset.kubernetes.io/id";
const toolingAnnotation = "applyset.kubernetes.io/tooling";
const kindsAnnotation = "applyset.kubernetes.io/contains-group-kinds";
const namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces";
/** Not in the specification. It tells members from objects to which someone has copied a member's labels. */
const managersAnnotation = "kubewire/field-managers";

/** Where members may be. */
export interface Extent {
  groupKinds: string[];
  namespaces: string[];
}

/** A set, as one run sees it. */
export interface ApplySet {
  name: string;
  /** The value of the members' label. */
  id: string;
  secrets: UntypedHandle;
  /** The parent as it was last read or written. Undefined for a new set. */
  parent: StoredObject | undefined;
}

async function idOf(name: string, namespace: string): Promise<string> {
  const text = new TextEncoder().encode(`${name}.${namespace}.Secret.`);
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", text));
  return `applyset-${toBase64Url(hash)}-v1`;
}

function listIn({ parent }: ApplySet, annotation: string): string[] {
  return (parent?.metadata.annotations?.[annotation] ?? "").split(",").filter(Boolean);
}

const joinSorted = (items: string[]): string => [...new Set(items)].sort().join(",");

/** What the parent lists. Its own namespace always counts. */
export const recordedExtent = (set: ApplySet): Extent => ({
  groupKinds: listIn(set, kindsAnnotation),
  namespaces: [...new Set([set.secrets.namespace!, ...listIn(set, namespacesAnnotation)])],
});

export const extentOf = (members: { groupKind: string; namespace: string | undefined }[]): Extent => ({
  groupKinds: members.map(({ groupKind }) => groupKind),
  namespaces: members.flatMap(({ namespace }) => namespace ?? []),
});

export const unionOf = (one: Extent, other: Extent): Extent => ({
  groupKinds: [...new Set([...one.groupKinds, ...other.groupKinds])].sort(),
  namespaces: [...new Set([...one.namespaces, ...other.namespaces])].sort(),
});

/** Reads the parent again. Throws if a Secret of that name is anything but this set's parent. */
export async function readParent(run: Run, set: ApplySet): Promise<void> {
  set.parent = await set.secrets.metadataOnly().getIfExists(set.name, run.call);
  if (!set.parent) return;
  const { labels, annotations } = set.parent.metadata;
  const tooling = annotations?.[toolingAnnotation];
  const refusal = (problem: string): Error =>
    new KubewireError(`prune cannot use the Secret ${joinKey(set.name, run.namespace)}, because ${problem}`);
  if (!tooling) throw refusal("it exists and is not the record of a set; choose another name");
  if (!tooling.startsWith("kubewire/")) throw refusal(`it records a set that ${JSON.stringify(tooling)} manages`);
  if (labels?.[idLabel] !== set.id) throw refusal(`its label ${idLabel} is not ${set.id}`);
}

/** Finds the set that the option `prune` names, and gives the entries with its label. Writes nothing. */
export async function openApplySet(run: Run, entries: Entry[]): Promise<{ set?: ApplySet; entries: Entry[] }> {
  const name = run.options.prune;
  if (name === undefined) return { entries };
  if (typeof name !== "string" || !isDnsSubdomain(name)) {
    const given = typeof name === "string" ? JSON.stringify(name) : typeName(name);
    throw new KubewireError(`prune must be a name for the set that a Secret could have, such as "shop", got ${given}`);
  }
  if (entries.length === 0)
    throw new KubewireError(`the manifest is empty, so prune would delete all of "${name}"; did a template fail?`);
  const id = await idOf(name, run.namespace);

  function asMember(entry: Entry): Entry {
    const { metadata } = entry.object;
    const labels = metadata.labels ?? {};
    if (entry.identity === identityOf("Secret", run.namespace, name!))
      throw new KubewireError(`the Secret "${name}" has the name of the set, which prune needs for its own record`);
    if (!isRecord(labels)) throw new KubewireError(`metadata.labels must be a map, got ${typeName(labels)}`);
    if ((labels[memberLabel] ?? id) !== id) throw new KubewireError(`the label ${memberLabel} names another set`);
    const labelled = { ...metadata, labels: { ...labels, [memberLabel]: id } };
    return { ...entry, object: { ...entry.object, metadata: labelled } };
  }

  const members: Entry[] = [];
  for (const entry of entries) members.push(await locatingErrors(entry.document, () => asMember(entry)));
  const secret = { apiVersion: "v1", kind: "Secret" };
  const resource = (await run.discovery.find(secret, run.call)) ?? run.discovery.refuse(secret);
  const set: ApplySet = { name, id, secrets: run.handleFor(resource, run.namespace), parent: undefined };
  await readParent(run, set);
  return { set, entries: members };
}

/** Makes the parent list exactly this extent. Throws a conflict if the parent has changed since it was read. */
export async function recordExtent(run: Run, set: ApplySet, { groupKinds, namespaces }: Extent): Promise<void> {
  const { name, id, secrets, parent } = set;
  const annotations = {
    [toolingAnnotation]: "kubewire/v1",
    [kindsAnnotation]: joinSorted(groupKinds),
    [namespacesAnnotation]: joinSorted(namespaces.filter((namespace) => namespace !== run.namespace)),
    [managersAnnotation]: joinSorted(managersOf(run, set)),
  };
  if (Object.entries(annotations).every(([key, value]) => parent?.metadata.annotations?.[key] === value)) return;
  const metadata = { name, labels: { [idLabel]: id }, annotations, resourceVersion: parent?.metadata.resourceVersion };
  const options = { ...run.call, fieldManager: "kubewire-applyset" };
  set.parent = await (parent
    ? secrets.patch(name, { merge: { metadata } }, options)
    : secrets.create({ metadata }, options));
}

/** Adds to what the parent lists, and keeps what another run has added meanwhile. */
export function widenExtent(run: Run, set: ApplySet, extent: Extent): Promise<void> {
  const isOutdated = (error: unknown): boolean => isConflict(error) || isAlreadyExists(error);
  async function attempt(): Promise<void> {
    try {
      await recordExtent(run, set, unionOf(recordedExtent(set), extent));
    } catch (error) {
      if (isOutdated(error)) await readParent(run, set);
      throw error;
    }
  }
  return retry(attempt, { attempts: 5, firstDelayMs: 20, shouldRetry: isOutdated, signals: [run.call.signal] });
}

/** The field managers that have applied the set, percent-encoded, since a name may hold a comma. */
const managersOf = (run: Run, set: ApplySet): string[] => [
  ...listIn(set, managersAnnotation),
  encodeURIComponent(run.options.fieldManager),
];

/**
 * Whether an object has the set's label because it was applied with the set. Controllers copy labels, as from a Service
 * to its Endpoints, and so do people who copy an object.
 */
export function isMember(run: Run, set: ApplySet, object: StoredObject): boolean {
  const { metadata } = object;
  if (metadata.labels?.[memberLabel] !== set.id) return false;
  const labelPath = ["f:metadata", "f:labels", `f:${memberLabel}`];
  const writers = entriesOf(object).filter((entry) => hasPath(fieldsOf(entry), labelPath));
  // Someone has cleared `managedFields`.
  if (writers.length === 0) return !metadata.ownerReferences?.length;
  const managers = managersOf(run, set);
  return writers.some(
    ({ operation, manager = "" }) => operation === "Apply" && managers.includes(encodeURIComponent(manager)),
  );
}
