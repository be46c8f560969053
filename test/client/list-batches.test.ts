import "./short-backoffs.js";
import fc from "fast-check";
import { DecodeError } from "kubewire";
import { connect } from "kubewire/client";
import { ConfigMap, ConfigMapList } from "kubewire/core/v1";
import { expect, test } from "vitest";

async function listFrom(bytes: Uint8Array, chunkSize: number) {
  async function* body() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const headers = new Headers({ "content-type": "application/vnd.kubernetes.protobuf" });
  const client = await connect({
    server: "https://127.0.0.1:1",
    fetch: async () => ({ status: 200, headers, body: body() }),
  });
  return client.resource(ConfigMap).list();
}

const listOf = (sizes: number[]) => ({
  apiVersion: "v1" as const,
  kind: "ConfigMapList" as const,
  metadata: { resourceVersion: "7" },
  items: sizes.map((size, index) => ({
    apiVersion: "v1" as const,
    kind: "ConfigMap" as const,
    metadata: { name: `map-${index}` },
    data: { text: `${index % 10}`.repeat(size) },
  })),
});

const itemSize = fc.oneof(fc.nat(200), fc.nat(40_000), fc.nat(400_000));
const chunkSize = fc.oneof(fc.integer({ min: 500, max: 20_000 }), fc.integer({ min: 100_000, max: 900_000 }));

test("a protobuf list decodes the same however it arrives", () =>
  fc.assert(
    fc.asyncProperty(fc.array(itemSize, { maxLength: 30, size: "max" }), chunkSize, async (sizes, chunk) => {
      const list = listOf(sizes);
      const bytes = ConfigMapList.toProtobuf(list);
      const original = Buffer.from(bytes);
      expect(await listFrom(bytes, chunk)).toEqual(list);
      expect(original.equals(bytes)).toBe(true);
    }),
  ));

test("a list that stops between two items is an error, not a shorter list", async () => {
  const sizes = Array.from({ length: 8 }, () => 100_000);
  const whole = ConfigMapList.toProtobuf(listOf(sizes));
  for (let count = 1; count < sizes.length; count++) {
    const trailerBytes = 4;
    const end = ConfigMapList.toProtobuf(listOf(sizes.slice(0, count))).length - trailerBytes;
    await expect(listFrom(whole.subarray(0, end), 16_384)).rejects.toThrow(DecodeError);
  }
});
