import { Status } from "kubewire/meta/v1";
import { DecodeError, isRecord, jsonText, maxJsonBytes, parseJson } from "kubewire/runtime";
import { readAll, withSizeLimit, type ReadChunk } from "../../core/streams/chunks.js";
import { retryAfterSeconds } from "../../core/async/timing.js";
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

/** Reads a reply in either encoding. Every kind is one. */
export interface Reader<T> {
  adopt(value: unknown, text?: string, under?: string): T;
  fromProtobuf?(bytes: Uint8Array): T;
}

export function decodeObject<T>(reader: Reader<T>, { contentType, bytes }: Reply): T {
  if (isProtobuf(contentType)) {
    if (!reader.fromProtobuf) throw new DecodeError("the reply is protobuf, which this kind does not have");
    return reader.fromProtobuf(bytes);
  }
  const text = jsonText(bytes);
  const value = parseJson(text);
  // A gateway can answer in the server's place.
  if (isRecord(value) && !value["kind"] && !isRecord(value["metadata"])) {
    throw new DecodeError("the reply is JSON, but not a Kubernetes object: it has neither a kind nor metadata");
  }
  return reader.adopt(value, text);
}

/** JSON has to fit a string. */
export function limited(read: ReadChunk, contentType: string): ReadChunk {
  const maxBytes = contentType.startsWith(protobuf) ? 2 ** 30 : maxJsonBytes;
  return withSizeLimit(
    read,
    maxBytes,
    () => new DecodeError(`the reply is longer than ${maxBytes / 2 ** 20} MiB; list in pages`),
  );
}

export const readReply = async (read: ReadChunk, contentType: string): Promise<Reply> => ({
  contentType,
  bytes: await readAll(limited(read, contentType)),
});

/** The reply as a Status with that outcome, if it is one. */
export function readStatus(reply: Reply, outcome: "Success" | "Failure"): Status | undefined {
  try {
    const status = decodeObject(Status, reply);
    return status.status === outcome ? status : undefined;
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

/** Some verbs are answered by a Status of success in place of an object. */
export function decodeOr<T>(reader: Reader<T>, reply: Reply, onStatus: (status: Status) => T): T {
  try {
    return decodeObject(reader, reply);
  } catch (error) {
    const status = readStatus(reply, "Success");
    if (!status) throw error;
    return onStatus(status);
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
  const status = readStatus({ contentType: contentTypeOf(head), bytes }, "Failure") ?? {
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
