// Which container a call means. The API server leaves that to the client, so this follows kubectl's
// `FindOrDefaultContainerByName` in pkg/cmd/util/podcmd/podcmd.go.
import type { Container, EphemeralContainer, Pod } from "kubewire/core/v1";
import { ApiError } from "../errors.js";
import { objectPath, type Target } from "../resources/target.js";
import { decodeObject } from "../transport/replies.js";
import type { CallOptions } from "../transport/session.js";
import type { ContainerOptions } from "./types.js";

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container";

export type ReadPod = (options: CallOptions) => Promise<Pod>;

export function podReader(target: Target, name: string): ReadPod {
  const { session, view } = target;
  return (options) =>
    session.send({ method: "GET", path: objectPath(target, name), accept: view.accept }, options, (reply) =>
      decodeObject(view.object, reply),
    );
}

/** The container called `name`. Without a name, the one that the pod's annotation names, or else its only one. */
export function findContainer({ metadata, spec }: Pod, name?: string): Container | EphemeralContainer | undefined {
  const { containers = [], initContainers = [], ephemeralContainers = [] } = spec ?? {};
  const wanted = name || metadata?.annotations?.[defaultContainerAnnotation];
  const named = [...containers, ...initContainers, ...ephemeralContainers].find((each) => each.name === wanted);
  return named ?? (!name && containers.length === 1 ? containers[0] : undefined);
}

/**
 * Calls `open` with the caller's container. If there is none and the server asks for one, calls it again with the pod's
 * default container. Reading the pod only then spares most calls a request, and the permission to get pods.
 */
export async function withDefaultContainer<T>(
  readPod: ReadPod,
  options: ContainerOptions,
  open: (container: string | undefined) => Promise<T>,
): Promise<T> {
  try {
    return await open(options.container);
  } catch (refusal) {
    if (options.container || !(refusal instanceof ApiError && refusal.code === 400)) throw refusal;
    const pod = await readPod(options).catch((error) => Promise.reject(error instanceof ApiError ? refusal : error));
    // A pod with one container was refused for another reason.
    const container = (pod.spec?.containers?.length ?? 0) > 1 ? findContainer(pod) : undefined;
    if (!container) throw refusal;
    return open(container.name);
  }
}
