// What the steps of one `applyManifest` or `diffManifest` share.
import { KubewireError, refuse } from "kubewire/runtime";
import { callSafely, checkCount, checkDuration } from "../../core/input/options.js";
import type { UntypedResource } from "../../core/objects/object-types.js";
import { kubectlApply } from "../apply/ownership.js";
import type { Discovery } from "../resources/discovery.js";
import type { ResourceClient } from "../resources/handle-types.js";
import type { ApplyOptions } from "../resources/options.js";
import type { CallOptions } from "../transport/session.js";
import type { ManifestOptions, ManifestProgress } from "./types.js";

/** A handle on a kind that discovery has found. */
export type UntypedHandle = ResourceClient<UntypedResource>;

/** The parts of a client that manifests need. */
export interface ManifestContext {
  discovery: Discovery;
  /** The namespace of objects that name none. */
  namespace: string;
  handleFor(resource: UntypedResource, namespace: string | undefined): UntypedHandle;
  warn(warning: string): void;
}

/** One call, with its options checked. */
export interface Run extends ManifestContext {
  options: ManifestOptions;
  /** The options for any request. */
  call: CallOptions;
  /** The options for applying one object. */
  applyOptions: ApplyOptions;
  concurrency: number;
  report(progress: ManifestProgress): void;
}

export function startRun(context: ManifestContext, options: ManifestOptions): Run {
  const { fieldManager, fieldValidation, force, dryRun, signal, timeoutMs, concurrency = 32, alsoPrune = [] } = options;
  const { namespace = context.namespace, takeOver = [kubectlApply, fieldManager] } = options;
  if (!fieldManager) throw new KubewireError("apply needs a fieldManager");
  checkCount("concurrency", concurrency);
  if (timeoutMs !== undefined) checkDuration("timeoutMs", timeoutMs);
  if (!Array.isArray(alsoPrune)) refuse("an array of kinds for alsoPrune", alsoPrune);
  const unknown = alsoPrune.find((kind) => kind !== "Namespace" && kind !== "CustomResourceDefinition");
  if (unknown !== undefined)
    throw new KubewireError(`alsoPrune takes Namespace and CustomResourceDefinition, not ${JSON.stringify(unknown)}`);
  return {
    ...context,
    namespace,
    options,
    call: { signal, timeoutMs },
    applyOptions: { fieldManager, fieldValidation, force, dryRun, takeOver, signal, timeoutMs },
    concurrency,
    report: (progress) => callSafely(() => options.onProgress?.(progress)),
  };
}
