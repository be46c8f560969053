import { Status, type ObjectMeta } from "kubewire/meta/v1";
import { DecodeError, isRecord, jsonText, parseJson, readWatchFrame, stringifyJson } from "kubewire/runtime";

/** One event of a watch: an object that changed, a bookmark, or an error that ends the watch. */
export type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED"; object: T }
  | {
      /** A bookmark only tells how far the watch has come. */
      type: "BOOKMARK";
      /** Has nothing but the `resourceVersion` to resume from, and perhaps annotations. */
      object: { apiVersion: string; kind: string; metadata: ObjectMeta & { resourceVersion: string } };
    }
  | { type: "ERROR"; object: Status };

/** A kind, or a whole scheme. */
export interface WatchedKind<T> {
  /** Reads an event's object from JSON. */
  fromJson(json: string | Uint8Array): T;
  /** Reads an event's object from protobuf. */
  fromProtobuf?(bytes: Uint8Array): T;
  /** For kubewire's own layers: checks an object that is parsed already, which saves a second parse. */
  adopt?(value: unknown, text?: string, under?: string): T;
  /** Reads bookmarks, where this reads only selected fields. */
  whole?: WatchedKind<unknown>;
}

/** The client's readers take parsed JSON. */
type Source<T> = WatchedKind<T> | (Omit<WatchedKind<T>, "fromJson"> & Required<Pick<WatchedKind<T>, "adopt">>);

/** Turns the bytes of a watch reply into events. */
export interface WatchDecoder<T> {
  /** Takes the stream's next bytes, cut anywhere, and yields the events that they complete. Iterate to the end. */
  push(chunk: Uint8Array): Generator<WatchEvent<T>, void>;
  /** Yields a last JSON event that had no line break. Throws a `DecodeError` if the stream stopped inside an event. */
  end(): Generator<WatchEvent<T>, void>;
}

/** The server stores no object above about 3 MiB. */
export const maxWatchEventBytes = 67108864;

const eventTypes: unknown[] = ["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"];

export const isWatchEventType = (type: unknown): boolean => eventTypes.includes(type);

function checkType(type: unknown): void {
  if (!isWatchEventType(type)) throw new DecodeError("expected a watch event's type");
}

const readerFor = (kind: Source<unknown>, type: unknown): Source<unknown> =>
  type === "ERROR" ? Status : (type === "BOOKMARK" && kind.whole) || kind;

/** `frame` starts with its length. */
function decodeFrame<T>(kind: Source<T>, frame: Uint8Array): WatchEvent<T> {
  const { type, object: raw } = readWatchFrame(frame);
  checkType(type);
  if (!raw) throw new DecodeError("a watch event holds no object");
  const reader = readerFor(kind, type);
  if (!reader.fromProtobuf) throw new DecodeError("this kind has no protobuf encoding");
  return { type, object: reader.fromProtobuf(raw) } as WatchEvent<T>;
}

function decodeLine<T>(kind: Source<T>, line: Uint8Array): WatchEvent<T> | undefined {
  if (line.every((byte) => byte <= 32)) return undefined;
  const text = jsonText(line);
  const event = parseJson(text);
  const { type, object } = isRecord(event) ? event : { type: undefined, object: undefined };
  checkType(type);
  const reader = readerFor(kind, type);
  // A kind can check the parsed value; anything else has only its `fromJson`.
  const value = reader.adopt
    ? reader.adopt(object, text, "object")
    : (reader as WatchedKind<T>).fromJson(stringifyJson(object ?? null));
  return { type, object: value } as WatchEvent<T>;
}

/** Decodes a watch stream without doing any I/O. `contentType` is the reply's header. */
export function createWatchDecoder<T>(kind: Source<T>, contentType: string): WatchDecoder<T> {
  const isProtobuf = contentType.includes("protobuf");
  const decodeEvent = isProtobuf ? decodeFrame : decodeLine;
  /** A copy of the start of an event that the last chunk cut off. */
  let pending = new Uint8Array(0);
  let pendingLength = 0;

  function checkSize(size: number): void {
    if (size > maxWatchEventBytes) throw new DecodeError(`a watch event is longer than ${maxWatchEventBytes} bytes`);
  }

  function addPending(part: Uint8Array): void {
    const length = pendingLength + part.length;
    checkSize(length);
    if (length > pending.length) {
      const larger = new Uint8Array(2 * length);
      larger.set(pending.subarray(0, pendingLength));
      pending = larger;
    }
    pending.set(part, pendingLength);
    pendingLength = length;
  }

  function takePending(): Uint8Array {
    const event = pending.subarray(0, pendingLength);
    pendingLength = 0;
    if (pending.length > 65536) pending = new Uint8Array(0);
    return event;
  }

  /** Where the current event ends in the chunk; past its length if it does not. */
  function eventEnd(chunk: Uint8Array, start: number): number {
    if (!isProtobuf) return chunk.indexOf(10, start) + 1 || Infinity;
    if (pendingLength + chunk.length - start < 4) return Infinity;
    let size = 0;
    for (let at = 0; at < 4; at++)
      size = size * 256 + (at < pendingLength ? pending[at]! : chunk[start + at - pendingLength]!);
    checkSize(size);
    return start + 4 + size - pendingLength;
  }

  return {
    *push(chunk) {
      for (let start = 0; start < chunk.length;) {
        const stop = eventEnd(chunk, start);
        if (stop > chunk.length) return addPending(chunk.subarray(start));
        const part = chunk.subarray(start, stop);
        start = stop;
        if (pendingLength > 0) addPending(part);
        const event = decodeEvent(kind, pendingLength > 0 ? takePending() : part);
        if (event) yield event;
      }
    },
    *end() {
      if (isProtobuf && pendingLength > 0)
        throw new DecodeError("truncated input: the stream ends inside a watch event", undefined, "truncated");
      const event = decodeLine(kind, takePending());
      if (event) yield event;
    },
  };
}

/** The events of a watch reply's body. `contentType` is the reply's header. */
export async function* decodeWatch<T>(
  kind: WatchedKind<T>,
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  contentType: string,
): AsyncGenerator<WatchEvent<T>, void> {
  const decoder = createWatchDecoder(kind, contentType);
  for await (const chunk of body) for (const event of decoder.push(chunk)) yield event;
  yield* decoder.end();
}
