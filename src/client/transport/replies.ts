import { Status } from "kubewire/meta/v1";
import { DecodeError } from "kubewire/runtime";
import { withSizeLimit, type ReadChunk } from "../../core/chunks.js";
import { retryAfterSeconds } from "../../core/timing.js";
import type { WatchedKind } from "../../core/watch-stream.js";
import type { FetchReply } from "../config/settings.js";
import { errorFromStatus, type ApiError } from "../errors.js";
import { protobuf } from "./request.js";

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

const maxReplyBytes = 2 ** 30;

export const limited = (read: ReadChunk): ReadChunk =>
  withSizeLimit(
    read,
    maxReplyBytes,
    () => new DecodeError(`the reply is longer than ${maxReplyBytes} bytes; list in pages`),
  );

function readStatus(reply: Reply): Status | undefined {
  try {
    const status = decodeObject(Status, reply);
    return status.status === "Failure" ? status : undefined;
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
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

/** The texts in a `Warning` header, whose entries look like `299 - "text"`. */
export function parseWarnings(header: string | null): string[] {
  if (!header) return [];
  // A header shows each byte as a character.
  const entries = new TextDecoder().decode(Uint8Array.from(header, (character) => character.charCodeAt(0)));
  return Array.from(entries.matchAll(/\b299 \S+ "((?:[^"\\]|\\.)*)"/g), ([, text]) => text!.replace(/\\(.)/g, "$1"));
}

/** Prints each warning once, remembering the last thousand. */
export function createWarningPrinter(): (warning: string) => void {
  const printed = new Set<string>();
  return (warning) => {
    if (printed.has(warning)) return;
    if (printed.add(warning).size > 1000) printed.delete(printed.values().next().value!);
    console.warn(`Kubernetes warning: ${warning}`);
  };
}
