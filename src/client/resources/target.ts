import type { ObjectMeta } from "kubewire/meta/v1";
import { KubewireError, type Kind, type Resource } from "kubewire/runtime";
import type { Lane } from "../../core/async/lanes.js";
import { decodeObject, type Reply } from "../transport/replies.js";
import { collectionPath, json, segment, type ApiRequest, type Body, type Query } from "../transport/request.js";
import type { Session } from "../transport/session.js";
import { mayChangeBytes, refuseIfBytesAreHidden } from "./hidden-bytes.js";
import type { WriteOptions } from "./options.js";
import type { View } from "./view.js";

/** What a handle's requests go to. */
export interface Target {
  session: Session;
  resource: Resource;
  namespace: string | undefined;
  /** Set where the caller named no namespace, so that an object's own may stand in, as with kubectl. */
  isDefaultNamespace: boolean;
  subresource?: string;
  /** The kind of what is written: the resource's, or a subresource's own. */
  kind: Kind;
  useProtobuf: boolean;
  view: View;
}

/** The collection that holds a single object. */
export function homePath({ resource, namespace, isDefaultNamespace }: Target, metadata?: ObjectMeta): string {
  const ownNamespace = metadata?.namespace;
  if (resource.scope === "Cluster") {
    // `withOwner` gave it the namespace. The garbage collector would never find that owner.
    if (ownNamespace && metadata.ownerReferences?.length) {
      throw new KubewireError(
        `${resource.kind} is cluster-scoped, so it cannot have an owner in the namespace "${ownNamespace}"`,
      );
    }
    return collectionPath(resource, undefined);
  }
  if (namespace === undefined) throw new KubewireError("this handle spans all namespaces; call inNamespace first");
  if (ownNamespace && ownNamespace !== namespace && !isDefaultNamespace) {
    throw new KubewireError(`the object is in the namespace "${ownNamespace}", but the handle is for "${namespace}"`);
  }
  return collectionPath(resource, ownNamespace || namespace);
}

export function objectPath(target: Target, name: unknown, metadata?: ObjectMeta): string {
  const path = `${homePath(target, metadata)}/${segment("the name", name)}`;
  return target.subresource === undefined ? path : `${path}/${segment("the subresource", target.subresource)}`;
}

/** The lane of a request for one existing object. */
export const objectLane = ({ resource: { group, plural } }: Target): Lane | undefined =>
  group === "coordination.k8s.io" && plural === "leases" ? "lease" : undefined;

export async function write<T>(
  target: Target,
  request: Pick<ApiRequest, "method" | "path"> & { body: Body; query?: Query },
  options: WriteOptions,
  decode = (reply: Reply): object => decodeObject(target.view.object, reply),
): Promise<T> {
  const { dryRun, fieldManager, fieldValidation = "Strict" } = options;
  const { content } = request.body;
  if (mayChangeBytes(request)) await refuseIfBytesAreHidden(target.session, request.path, options);
  const query = {
    dryRun: dryRun ? "All" : undefined,
    fieldManager,
    fieldValidation: typeof content === "string" ? fieldValidation : undefined,
    ...request.query,
  };
  // An object with a key that the bindings lack comes back as JSON, with its newer fields under their names.
  const accept = request.body.hasUnknownKey ? json : target.view.accept;
  const lane = request.method === "POST" ? undefined : objectLane(target);
  try {
    return (await target.session.send({ ...request, query, accept, lane }, options, decode)) as T;
  } catch (error) {
    const body = request.body.instead?.(error);
    if (!body) throw error;
    return write(target, { ...request, body }, options, decode);
  }
}
