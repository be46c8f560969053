import { PartialObjectMetadata, PartialObjectMetadataList } from "kubewire/meta/v1";
import { KubewireError, type Kind, type Resource } from "kubewire/runtime";
import type { WatchedKind } from "../../core/watch-stream.js";
import { decodeObject } from "../transport/replies.js";
import {
  collectionPath,
  json,
  protobuf,
  segment,
  type ApiRequest,
  type Body,
  type Query,
} from "../transport/request.js";
import type { Session } from "../transport/session.js";
import type { WriteOptions } from "./options.js";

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

/** The form in which objects are asked for and decoded. */
export interface View {
  kind: Kind;
  listKind?: Kind | undefined;
  useProtobuf: boolean;
  accept: string;
  acceptList: string;
}

function accepting(useProtobuf: boolean, as?: Kind): string {
  const parameters = as ? `;as=${as.kind};g=${as.group};v=${as.version}` : "";
  return (useProtobuf ? [protobuf, json] : [json]).map((type) => type + parameters).join(",");
}

export function wholeObjects(kind: Kind, listKind?: Kind, useProtobuf = false): View {
  const acceptList = accepting(useProtobuf && listKind !== undefined);
  return { kind, listKind, useProtobuf, accept: accepting(useProtobuf), acceptList };
}

/** The server can send the metadata of custom resources as protobuf too. */
export function metadataOnly(useProtobuf: boolean): View {
  return {
    kind: PartialObjectMetadata,
    listKind: PartialObjectMetadataList,
    useProtobuf,
    accept: accepting(useProtobuf, PartialObjectMetadata),
    acceptList: accepting(useProtobuf, PartialObjectMetadataList),
  };
}
