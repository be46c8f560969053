// Reads a manifest, and checks all that can be checked before the first write.
import { isRecord, KubewireError } from "kubewire/runtime";
import { Position } from "../../core/input/errors.js";
import { unwrapLists, type Manifest as Document } from "../../core/input/manifests.js";
import { splitApiVersion } from "../../core/objects/names.js";
import type { UntypedObject } from "../../core/objects/object-types.js";
import { refuseIfPartial } from "../../core/objects/partial.js";
import { segment } from "../transport/request.js";
import type { Run } from "./run.js";
import type { Manifest, ManifestObject } from "./types.js";

/** One object of a manifest. */
export interface Entry {
  object: ManifestObject;
  /** Such as `Deployment.apps`, or `Secret` in the core group. */
  groupKind: string;
  /** Where the object goes. Undefined for a cluster-scoped kind. */
  namespace: string | undefined;
  /** Equal for two entries of one object, even in different versions of its API. */
  identity: string;
  /** The CRD of the object's kind, if the same manifest has it. */
  definition: ManifestObject | undefined;
  /** Finds the file and the line, which takes time. */
  document: Document;
}

/** What is read here of a CRD's `spec`, which the server has not checked yet. */
interface DefinitionSpec {
  group?: string;
  scope?: string;
  names?: { kind?: string };
  versions?: { name?: string; served?: boolean }[];
}

export const definitionKind = "CustomResourceDefinition.apiextensions.k8s.io";

/** A kind with its group, as the ApplySet specification writes it. */
export function groupKindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const { group } = splitApiVersion(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export const identityOf = (groupKind: string, namespace: string | undefined, name: string): string =>
  `${groupKind}/${namespace ?? ""}/${name}`;

/** Of an object that a manifest has more than once, only the last entry decides how it ends up. */
export const lastOfEach = (entries: Entry[]): Entry[] => [
  ...new Map(entries.map((entry) => [entry.identity, entry])).values(),
];

/** The errors whose message has a position already. */
const located = new WeakSet<Error>();

/** Runs `work`, and puts the document's file and line in front of an error's message. */
export async function locatingErrors<T>(document: Document, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    // Objects that waited for the same request share its error, which gets one position.
    if (error instanceof KubewireError && !located.has(error)) {
      located.add(error);
      error.message = `${document.locate([])}: ${error.message}`;
    }
    throw error;
  }
}

function checkedObject({ value }: Document): ManifestObject {
  if (!isRecord(value)) {
    // A file's path is valid YAML too, and reads as a string.
    const hint =
      typeof value === "string"
        ? ', got a string; pass a file\'s content, not its path, and join several files with "\\n---\\n"'
        : "";
    throw new KubewireError(`expected an object with apiVersion, kind and metadata.name${hint}`);
  }
  const { apiVersion, kind, metadata } = value as UntypedObject;
  if (metadata?.generateName && !metadata.name) {
    throw new KubewireError(
      "an object with only metadata.generateName cannot be applied, because an apply finds its object by name, and " +
        "the server would make up a new name each time; give it a metadata.name, or make it with create",
    );
  }
  for (const [field, text] of Object.entries({ apiVersion, kind, "metadata.name": metadata?.name })) {
    if (!text || typeof text !== "string") throw new KubewireError(`${field} is missing or is not a string`);
  }
  segment("the name", metadata!.name);
  if (metadata!.namespace) segment("the namespace", metadata!.namespace);
  refuseIfPartial(value);
  return value as ManifestObject;
}

async function readDocuments(manifest: Manifest, fileName: string, willPrune: boolean): Promise<Document[]> {
  if (Array.isArray(manifest))
    return unwrapLists({ value: manifest, locate: ([index]) => new Position(`${fileName}[${index}]`) });
  const { parseManifests, parseSeparatedManifests } = await import("../../yaml/manifests.js");
  // An object that is lost in the reading would be pruned.
  const parse = willPrune ? parseSeparatedManifests : parseManifests;
  return parse(manifest as string | Uint8Array, fileName, "there is nothing to apply");
}

const specOf = (definition: ManifestObject | undefined): DefinitionSpec => definition?.["spec"] ?? {};

async function isNamespaced(run: Run, object: ManifestObject, definition?: ManifestObject): Promise<boolean> {
  const { scope, versions } = specOf(definition);
  const { version } = splitApiVersion(object.apiVersion);
  const willBeServed = Array.isArray(versions) && versions.some((each) => each?.name === version && each.served);
  if (scope && willBeServed) return scope !== "Cluster";
  const resource = (await run.discovery.find(object, run.call)) ?? run.discovery.refuse(object);
  return resource.scope !== "Cluster";
}

/** Gives the manifest's objects in its order. Throws if one has no name, or a kind that will not exist. */
export async function readEntries(run: Run, manifest: Manifest): Promise<Entry[]> {
  const documents = await readDocuments(manifest, run.options.fileName ?? "manifest", run.options.prune !== undefined);
  const objects: ManifestObject[] = [];
  for (const document of documents) objects.push(await locatingErrors(document, () => checkedObject(document)));
  const definitions = new Map(
    objects
      .filter((object) => groupKindOf(object) === definitionKind)
      .map((object) => [`${specOf(object).names?.kind}.${specOf(object).group}`, object]),
  );
  const entries: Entry[] = [];
  for (const [index, object] of objects.entries()) {
    const document = documents[index]!;
    const groupKind = groupKindOf(object);
    const definition = definitions.get(groupKind);
    const hasNamespace = await locatingErrors(document, () => isNamespaced(run, object, definition));
    const namespace = hasNamespace ? object.metadata.namespace || run.namespace : undefined;
    if (hasNamespace) await locatingErrors(document, () => segment("the namespace", namespace));
    const identity = identityOf(groupKind, namespace, object.metadata.name);
    entries.push({ object, groupKind, namespace, identity, definition, document });
  }
  return entries;
}
