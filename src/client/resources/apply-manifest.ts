import { isRecord, KubewireError } from "kubewire/runtime";
import { Position } from "../../core/input/errors.js";
import { unwrapLists, type Manifest } from "../../core/input/manifests.js";
import type { Stored, TaggedObject, UntypedObject, UntypedResource } from "../../core/objects/object-types.js";
import { refuseIfPartial } from "../../core/objects/partial.js";
import { backoffMs, sleep } from "../../core/async/timing.js";
import { kubectlApply } from "../apply/ownership.js";
import { segment } from "../transport/request.js";
import type { Discovery } from "./discovery.js";
import type { ResourceClient } from "./handle-types.js";
import type { ApplyOptions } from "./options.js";

/** YAML or JSON, as text or bytes, or objects. */
export type ManifestInput = string | Uint8Array | readonly TaggedObject[];

export interface ManifestOptions extends ApplyOptions {
  /** For namespaced objects that name none; by default the client's. */
  namespace?: string | undefined;
  /** What errors call the manifest. */
  fileName?: string | undefined;
  /**
   * Earlier field managers whose fields become this one's, and are removed if the manifest leaves them out. By default
   * these are `kubectl apply` and this manager's own plain updates. Pass `[]` for a manifest of partial objects.
   */
  takeOver?: readonly string[] | undefined;
}

export type HandleFor = (resource: UntypedResource, namespace: string | undefined) => ResourceClient<UntypedResource>;

interface Entry {
  object: UntypedObject & { apiVersion: string; kind: string; metadata: { name: string } };
  place: string;
}

/** With backoff, about 20 seconds for a new CRD to be served. */
const discoveryAttempts = 10;

function entryOf(manifest: Manifest): Entry {
  const place = manifest.locate([]).toString();
  if (!isRecord(manifest.value))
    throw new KubewireError(`${place}: expected an object with apiVersion, kind and metadata.name`);
  const { apiVersion, kind, metadata } = manifest.value as UntypedObject;
  for (const [field, text] of Object.entries({ apiVersion, kind, "metadata.name": metadata?.name })) {
    if (!text || typeof text !== "string") throw new KubewireError(`${place}: ${field} is missing or is not a string`);
  }
  segment(`${place}: the name`, metadata!.name);
  if (metadata!.namespace) segment(`${place}: the namespace`, metadata!.namespace);
  return { object: manifest.value as Entry["object"], place };
}

async function readEntries(manifest: ManifestInput, fileName: string): Promise<Entry[]> {
  if (Array.isArray(manifest)) {
    return unwrapLists({ value: manifest, locate: ([index]) => new Position(`${fileName}[${index}]`) }).map(entryOf);
  }
  const { parseManifests } = await import("../../yaml/manifests.js");
  return parseManifests(manifest as string | Uint8Array, fileName, "there is nothing to apply").map(entryOf);
}

const isDefinition = ({ object }: Entry): boolean =>
  object.kind === "CustomResourceDefinition" && object.apiVersion.startsWith("apiextensions.k8s.io/");

const isNeededByOthers = (entry: Entry): boolean =>
  isDefinition(entry) || (entry.object.kind === "Namespace" && entry.object.apiVersion === "v1");

function defines(definition: Entry, { object }: Entry): boolean {
  const spec = definition.object["spec"] as { group?: string; names?: { kind?: string } } | undefined;
  return (
    isDefinition(definition) && spec?.names?.kind === object.kind && object.apiVersion.startsWith(`${spec.group}/`)
  );
}

async function at<T>({ place }: Entry, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof KubewireError) error.message = `${place}: ${error.message}`;
    throw error;
  }
}

/** Checks every document before the first write, then applies namespaces and CRDs, then the rest in order. */
export async function applyManifest(
  discovery: Discovery,
  handleFor: HandleFor,
  manifest: ManifestInput,
  options: ManifestOptions,
): Promise<Stored<UntypedResource>[]> {
  const entries = await readEntries(manifest, options.fileName ?? "manifest");
  const { takeOver = [kubectlApply, options.fieldManager] } = options;
  const first = entries.filter(isNeededByOthers);
  const isDefinedHere = (entry: Entry): boolean => !options.dryRun && first.some((other) => defines(other, entry));

  async function resolve(entry: Entry): Promise<UntypedResource> {
    for (let attempt = 1; ; attempt++) {
      const resource = await discovery.find(entry.object, options);
      if (resource) return resource;
      if (!isDefinedHere(entry) || attempt === discoveryAttempts) discovery.refuse(entry.object);
      await sleep(backoffMs(attempt, 50), options.signal);
    }
  }

  async function apply(entry: Entry): Promise<Stored<UntypedResource>> {
    const namespace = entry.object.metadata.namespace || options.namespace;
    return handleFor(await resolve(entry), namespace).apply(entry.object, { ...options, takeOver });
  }

  for (const entry of entries) await at(entry, async () => refuseIfPartial(entry.object));
  for (const entry of entries) if (!isDefinedHere(entry)) await at(entry, () => resolve(entry));
  const results = new Map<Entry, Stored<UntypedResource>>();
  for (const entry of new Set([...first, ...entries])) results.set(entry, await at(entry, () => apply(entry)));
  return entries.map((entry) => results.get(entry)!);
}
