import { fileURLToPath } from "node:url";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { isRecord, KubewireError, tagged } from "kubewire/runtime";
import type { Client } from "../client/client.js";
import { pollUntil } from "../core/async/retry.js";
import { isConditionTrue } from "../informer/reconcile/conditions.js";

export const fieldManager = "kubewire-testing";

/** A CRD, or the path or `file:` URL of a file or a folder of manifests. */
export type CrdSource = CustomResourceDefinition | string | URL;

async function readSource(source: CrdSource): Promise<CustomResourceDefinition[]> {
  if (typeof source !== "string" && !(source instanceof URL)) {
    const { kind = CustomResourceDefinition.kind, spec } = isRecord(source) ? source : ({} as CustomResourceDefinition);
    if (kind === CustomResourceDefinition.kind && spec) return [source];
    throw new KubewireError("crds takes paths and CustomResourceDefinitions, such as the `crd` that defineCrd gives");
  }
  const { expandSources, readManifests } = await import("../inputs/files.js");
  const path = source instanceof URL ? fileURLToPath(source) : source;
  const manifests = (await Promise.all(expandSources([path]).map(readManifests))).flat();
  const found = manifests.map(({ value }) => value).filter(CustomResourceDefinition.is);
  if (found.length === 0) throw new KubewireError(`${path} has no CustomResourceDefinition`);
  return found;
}

export const readCrds = async (sources: readonly CrdSource[]): Promise<CustomResourceDefinition[]> =>
  (await Promise.all(sources.map(readSource))).flat();

async function isServed(client: Client, name: string): Promise<boolean> {
  const { spec, status } = await client.resource(CustomResourceDefinition).get(name);
  const clash = status?.conditions?.find(({ type, status }) => type === "NamesAccepted" && status === "False");
  if (clash) throw new KubewireError(`the server refuses the names of the CRD ${name}: ${clash.message}`);
  if (!isConditionTrue(status?.conditions, "Established")) return false;
  // Discovery follows a moment later, and manifests and kubectl depend on it.
  const discovered = await client.discover();
  return (spec.versions ?? []).every(
    ({ name: version, served }) =>
      !served ||
      discovered.some(({ apiVersion, kind }) => apiVersion === `${spec.group}/${version}` && kind === spec.names.kind),
  );
}

/** Applies the CRDs, and resolves once the server serves each of them. */
export async function installCrds(client: Client, crds: CustomResourceDefinition[], timeoutMs: number): Promise<void> {
  const manifest = crds.map((crd) => tagged(CustomResourceDefinition, crd));
  const options = { fieldManager, fileName: "crds" };
  for (const { metadata } of await client.applyManifest(manifest, options)) {
    if (!(await pollUntil(() => isServed(client, metadata.name), { intervalMs: 50, timeoutMs })))
      throw new KubewireError(`the CRD ${metadata.name} was not served within ${timeoutMs} ms`);
  }
}
