// What the steps of one `applyManifest` or `diffManifest` share.
import { KubewireError, refuse } from "kubewire/runtime";
import { callSafely, checkCount, checkDuration } from "../../core/input/options.js";
import type { StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { kubectlApply } from "../apply/ownership.js";
import { createHandle, type HandleContext, type HandleOptions } from "../handle.js";
import type { Discovery } from "../resources/discovery.js";
import type { ResourceClient } from "../resources/handle-types.js";
import type { ApplyOptions } from "../resources/options.js";
import type { CallOptions } from "../transport/session.js";
import type { ManifestOptions, ManifestProgress } from "./types.js";

/** A handle on a kind that discovery has found. */
export type UntypedHandle = ResourceClient<UntypedResource>;

/** The parts of a client that manifests need. */
export interface ManifestContext extends HandleContext, Pick<HandleOptions, "encoding"> {
  discovery: Discovery;
  /** Passed in, since importing it here would make it one more file for every program to load. */
  whyNotReady(object: StoredObject): string | undefined;
}

/** One call, with its options checked. */
export interface Run extends Pick<ManifestContext, "discovery" | "whyNotReady"> {
  /** The namespace of objects that name none. */
  namespace: string;
  options: ManifestOptions;
  /** The options for any request. */
  call: CallOptions;
  /** The options for applying one object. */
  applyOptions: ApplyOptions;
  concurrency: number;
  handleFor(resource: UntypedResource, namespace: string | undefined): UntypedHandle;
  report(progress: ManifestProgress): void;
  warn(warning: string): void;
}

export function startRun(context: ManifestContext, options: ManifestOptions): Run {
  const { fieldManager, fieldValidation, force, dryRun, signal, timeoutMs, concurrency = 32, alsoPrune = [] } = options;
  const { namespace = context.defaultNamespace, takeOver = [kubectlApply, fieldManager] } = options;
  if (!fieldManager) throw new KubewireError("apply needs a fieldManager");
  checkCount("concurrency", concurrency);
  if (timeoutMs !== undefined) checkDuration("timeoutMs", timeoutMs);
  if (!Array.isArray(alsoPrune)) refuse("an array of kinds for alsoPrune", alsoPrune);
  const unknown = alsoPrune.find((kind) => kind !== "Namespace" && kind !== "CustomResourceDefinition");
  if (unknown !== undefined)
    throw new KubewireError(`alsoPrune takes Namespace and CustomResourceDefinition, not ${JSON.stringify(unknown)}`);
  return {
    discovery: context.discovery,
    whyNotReady: context.whyNotReady,
    namespace,
    options,
    call: { signal, timeoutMs },
    applyOptions: { fieldManager, fieldValidation, force, dryRun, takeOver, signal, timeoutMs },
    concurrency,
    handleFor: (resource, namespace) =>
      createHandle(context, resource, { namespace, encoding: context.encoding }) as UntypedHandle,
    warn: context.session.warn,
    report: (progress) => callSafely(() => options.onProgress?.(progress)),
  };
}
