import { KubewireError } from "../runtime/errors.js";
import type { Resource } from "../runtime/types.js";
import type { WatchedKind } from "../watch.js";
import type { WriteOptions } from "./options.js";
import { decodeObject } from "./replies.js";
import { collectionPath, json, segment, type ApiRequest, type Body, type Query } from "./request.js";
import type { Session } from "./session.js";
import type { View } from "./view.js";

/** What a handle's requests go to. */
export interface Target {
  session: Session;
  resource: Resource;
  namespace: string | undefined;
  /** Set where the caller named no namespace, so that an object's own may stand in, as with kubectl. */
  isDefaultNamespace: boolean;
  subresource?: string;
  view: View;
}

/** The collection that holds a single object, which says that it is in `ownNamespace`. */
export function homePath({ resource, namespace, isDefaultNamespace }: Target, ownNamespace?: string): string {
  if (resource.scope === "Cluster") return collectionPath(resource, undefined);
  if (namespace === undefined) throw new KubewireError("this handle spans all namespaces; call inNamespace first");
  if (ownNamespace && ownNamespace !== namespace && !isDefaultNamespace) {
    throw new KubewireError(`the object is in the namespace "${ownNamespace}", but the handle is for "${namespace}"`);
  }
  return collectionPath(resource, ownNamespace || namespace);
}

export function objectPath(target: Target, name: unknown, ownNamespace?: string): string {
  const path = `${homePath(target, ownNamespace)}/${segment("the name", name)}`;
  return target.subresource === undefined ? path : `${path}/${segment("the subresource", target.subresource)}`;
}

export async function write<T>(
  { session, view }: Target,
  request: Pick<ApiRequest, "method" | "path"> & { body: Body; query?: Query },
  options: WriteOptions,
  codec: WatchedKind<object> = view.kind,
): Promise<T> {
  const { dryRun, fieldManager, fieldValidation = "Strict" } = options;
  const { content, contentType } = request.body;
  const query = {
    dryRun: dryRun ? "All" : undefined,
    fieldManager,
    fieldValidation: typeof content === "string" ? fieldValidation : undefined,
    ...request.query,
  };
  // An object that had to go as JSON comes back as JSON, with its newer fields under their names.
  const accept = contentType === json ? json : view.accept;
  return decodeObject(codec, await session.send({ ...request, query, accept }, options)) as T;
}
