import { Status } from "kubewire/meta/v1";
import { DecodeError } from "../runtime/errors.js";
import { parseJson } from "../runtime/json.js";
import { adoptJson } from "../runtime/kind.js";
import { isRecord } from "../runtime/objects.js";
import type { WatchedKind } from "../watch.js";
import { errorFromStatus, type ApiError } from "./errors.js";
import { listBatches } from "./list-batches.js";
import type { ObjectList, StoredObject } from "./objects.js";
import { protobuf } from "./request.js";
import { readAll, withSizeLimit, type FetchReply, type ReadChunk } from "./transport.js";
import type { View } from "./view.js";

export interface Reply {
  contentType: string;
  bytes: Uint8Array;
}

export const contentTypeOf = ({ headers }: FetchReply): string => headers.get("content-type")?.toLowerCase() ?? "";

export const isJson = (contentType: string): boolean => /^application\/([\w.-]+\+)?json\b/.test(contentType);

/** Tells the two encodings apart, and refuses any other, such as a proxy's login page. */
export function isProtobuf(contentType: string): boolean {
  if (contentType.startsWith(protobuf)) return true;
  if (isJson(contentType)) return false;
  throw new DecodeError(`expected JSON or protobuf, but the reply's Content-Type is ${JSON.stringify(contentType)}`);
}

export function decodeObject<T>(codec: WatchedKind<T>, { contentType, bytes }: Reply): T {
  if (!isProtobuf(contentType)) return codec.fromJson(bytes);
  if (!codec.fromProtobuf) throw new DecodeError("the reply is protobuf, which this kind does not have");
  return codec.fromProtobuf(bytes);
}

/** Custom kinds need no list kind: their lists are JSON, and each item is checked. */
function decodeList({ kind, listKind }: View, reply: Reply): ObjectList<StoredObject> {
  const fromJson = (bytes: Uint8Array): object => {
    const value = parseJson(bytes);
    if (isRecord(value) && "items" in value && Array.isArray((value["items"] ??= []))) return value;
    throw new DecodeError(`expected a list of ${kind.kind}`);
  };
  const list = decodeObject<object>({ ...listKind, fromJson }, reply) as ObjectList<object>;
  for (const item of list.items) adoptJson(kind, item);
  return list as ObjectList<StoredObject>;
}

export async function readList(view: View, read: ReadChunk, contentType: string): Promise<ObjectList<StoredObject>> {
  if (!isProtobuf(contentType)) return decodeList(view, { contentType, bytes: await readAll(read) });
  const lists: ObjectList<StoredObject>[] = [];
  for await (const bytes of listBatches(withSizeLimit(read))) lists.push(decodeList(view, { contentType, bytes }));
  const metadata = Object.assign({}, ...lists.map((list) => list.metadata));
  return { ...lists[0]!, metadata, items: lists.flatMap((list) => list.items) };
}

function readStatus(reply: Reply): Status | undefined {
  try {
    const status = decodeObject(Status, reply);
    return status.status === "Failure" ? status : undefined;
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

/** `Retry-After` is a number of seconds or a date. */
function retryAfterSeconds(header: string | null): number | undefined {
  const seconds = /^\d+$/.test(header ?? "") ? Number(header) : (Date.parse(header ?? "") - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(seconds, 0);
}

/** A gateway's error page may quote the request, so `secret` is cut out of it. */
export function decodeFailure(head: FetchReply, bytes: Uint8Array, request: string, secret?: string): ApiError {
  const describeText = (): string => {
    // A browser reports a redirect as status 0.
    if (head.status < 400) return "the server answered with a redirect, which is never followed";
    const text = new TextDecoder().decode(bytes.subarray(0, 65536));
    return (secret ? text.replaceAll(secret, "[redacted]") : text).trim().slice(0, 1000);
  };
  const status = readStatus({ contentType: contentTypeOf(head), bytes }) ?? {
    apiVersion: "v1",
    kind: "Status",
    status: "Failure",
    message: describeText(),
  };
  status.code ||= head.status;
  return errorFromStatus(status, request, retryAfterSeconds(head.headers.get("retry-after")));
}
