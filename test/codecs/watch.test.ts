import { createWatchDecoder, DecodeError, decodeWatch, maxWatchEventBytes } from "kubewire";
import { ConfigMap } from "kubewire/core/v1";
import { Status } from "kubewire/meta/v1";
import { describe, expect, it } from "vitest";
import { concat, watchFrame } from "../support/wire.js";

const typeMeta = { apiVersion: "v1", kind: "ConfigMap" };
const events = [
  { type: "ADDED", object: { ...typeMeta, metadata: { name: "a" }, data: { text: "é\n😀" } } },
  { type: "BOOKMARK", object: { ...typeMeta, metadata: { resourceVersion: "7" } } },
  { type: "ERROR", object: { apiVersion: "v1", kind: "Status", metadata: {}, code: 410 } },
];
const protobuf = "application/vnd.kubernetes.protobuf;stream=watch";
const streams = {
  [protobuf]: concat(
    ...events.map(({ type, object }) =>
      watchFrame(type, (type === "ERROR" ? Status : ConfigMap).toProtobuf(object as never)),
    ),
  ),
  "application/json": concat(...events.map((event) => `${JSON.stringify(event)}\n`)),
};

/** Each chunk is wiped after use, as a reader that reuses its buffer would. */
function decodeChunks(contentType: string, ...chunks: Uint8Array[]) {
  const decoder = createWatchDecoder(ConfigMap, contentType);
  const decoded = chunks.flatMap((chunk) => {
    const copy = Uint8Array.from(chunk);
    const completed = [...decoder.push(copy)];
    copy.fill(0);
    return completed;
  });
  return [...decoded, ...decoder.end()];
}

describe.each(Object.entries(streams))("%s", (contentType, bytes) => {
  it("gives the same events however the stream is cut", () => {
    for (let cut = 0; cut <= bytes.length; cut++) {
      expect(decodeChunks(contentType, bytes.subarray(0, cut), bytes.subarray(cut))).toStrictEqual(events);
    }
    expect(decodeChunks(contentType, ...[...bytes].map((byte) => Uint8Array.of(byte)))).toStrictEqual(events);
  });

  it("delivers the whole events before failing on a cut-off one", async () => {
    const seen: unknown[] = [];
    const read = async () => {
      for await (const event of decodeWatch(ConfigMap, new Blob([bytes.subarray(0, -5)]).stream(), contentType))
        seen.push(event);
    };
    await expect(read()).rejects.toThrow(DecodeError);
    expect(seen).toEqual(events.slice(0, 2));
  });

  it("refuses an event past the size limit", () => {
    expect(() => [
      ...createWatchDecoder(ConfigMap, contentType).push(Buffer.alloc(maxWatchEventBytes + 1, "x")),
    ]).toThrow("longer than 67108864 bytes");
  });
});

it("takes JSON lines with a BOM, CRLF, blank lines and no last line break", () => {
  const text = `\ufeff${events.map((event) => JSON.stringify(event)).join("\r\n\r\n")}`;
  expect(decodeChunks("application/json", Buffer.from(text))).toStrictEqual(events);
});

it("refuses an unknown event type, a missing object and another kind", () => {
  expect(() => decodeChunks(protobuf, watchFrame("MOVED", ConfigMap.toProtobuf({})))).toThrow("watch event's type");
  expect(() => decodeChunks(protobuf, watchFrame("ADDED", concat()))).toThrow("holds no object");
  expect(() => decodeChunks(protobuf, watchFrame("ADDED", Status.toProtobuf({})))).toThrow("wrong kind");
  expect(() => decodeChunks("application/json", concat('{"type":"ADDED"}\n'))).toThrow("expected a JSON object");
});
