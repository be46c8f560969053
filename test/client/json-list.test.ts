import "./short-backoffs.js";
import fc from "fast-check";
import { DecodeError, getInt64 } from "kubewire";
import { connect } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { describe, expect, test } from "vitest";
import { splitJsonList } from "../../src/core/streams/json-list.js";
import { listBatches } from "../../src/core/streams/list-batches.js";
import { seeded } from "../support/awkward.js";
import { failure } from "./support.js";

/** The items of a list that is split once, when `length` bytes have arrived. Throws if a half is not JSON. */
function itemsAfterSplit(bytes: Buffer, length: number): unknown[] {
  const parts = splitJsonList(bytes.subarray(0, length));
  const lists = parts ? [Buffer.from(parts.batch), Buffer.concat([...parts.rest, bytes.subarray(length)])] : [bytes];
  return lists.flatMap((list) => JSON.parse(`${list}`).items);
}

describe("splitting a JSON list", () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],: é😀a', "items", '"items":[') });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, text, fc.nat(), fc.array(tie("value")), fc.dictionary(text, tie("value"))),
  }));
  const fields = fc.dictionary(text, value, { maxKeys: 2 });

  test("keeps every item, whatever the strings, the other fields and the indentation", () =>
    fc.assert(
      fc.property(fields, fc.array(fields), fields, fc.nat(2), fc.nat(), (before, items, after, indent, position) => {
        const json = JSON.stringify(Object.assign({ ...before, items }, after, { items }), null, indent);
        const bytes = Buffer.from(json);
        expect(itemsAfterSplit(bytes, position % (bytes.length + 1))).toEqual(JSON.parse(json).items);
      }),
      seeded(300),
    ));

  test.each(["[{},]", "[,{}]", "[,{},{}]", "[{},,{}]", "[{} {},{}]", "[{},{} {}]", "[{],{}]", '[{"a},{}]', "[{},{}"])(
    "never makes valid JSON of the items %s",
    (items) => {
      const bytes = Buffer.from(`{"items":${items}}`);
      for (let length = 0; length <= bytes.length; length++)
        expect(() => itemsAfterSplit(bytes, length)).toThrow(SyntaxError);
    },
  );

  test.each(['{"other":[{},{}]', '{"metadata":{"items":[{},{}]', '{"a,\\"items":[{},{}]', '[{"items":[{},{}]'])(
    "leaves alone an array that is not the items: %s",
    (start) => expect(splitJsonList(Buffer.from(start))).toBeUndefined(),
  );
});

function chunksOf(json: string): Uint8Array[] {
  const bytes = Buffer.from(json);
  return Array.from({ length: Math.ceil(bytes.length / 4096) }, (_, at) => bytes.subarray(at * 4096, (at + 1) * 4096));
}

async function listFrom(json: string) {
  const client = await connect({
    server: "https://127.0.0.1:1",
    retries: 0,
    fetch: async () =>
      new Response(ReadableStream.from(chunksOf(json)), { headers: { "content-type": "application/json" } }),
  });
  return client.resource(ConfigMap).list();
}

describe("a long JSON list", () => {
  const item = (index: number) =>
    `{"metadata":{"name":"map-${index}","generation":9007199254740993},"data":{"text":"${"é".repeat(5000)}"}}`;
  const items = `"items":[${Array.from({ length: 60 }, (_, index) => item(index))}]`;
  const own = '"kind":"ConfigMapList","metadata":{"resourceVersion":"7"}';
  const [builtInOrder, customOrder] = [`{"apiVersion":"v1",${own},${items}}`, `{"apiVersion":"v1",${items},${own}}`];

  test.each([
    ["before", builtInOrder],
    ["after", customOrder],
    ["before, behind a BOM", `\ufeff${builtInOrder}`],
  ])("is whole and exact with its metadata %s", async (_, json) => {
    const list = await listFrom(json);
    expect(list).toMatchObject(JSON.parse(builtInOrder));
    for (const { metadata } of list.items) expect(getInt64(metadata, "generation")).toBe(9007199254740993n);
  });

  test.each([
    ["its metadata", builtInOrder],
    ["its items", customOrder],
  ])("gives a batch long before its end, if it starts with %s", async (_, json) => {
    const unread = chunksOf(json);
    await listBatches(async () => unread.shift(), "json").next();
    expect(unread.length).toBeGreaterThan(100);
  });

  test.each([
    ["inside an item", customOrder.slice(0, 200_000), "invalid JSON"],
    ["between two items", customOrder.slice(0, customOrder.indexOf(item(40))), "invalid JSON"],
    ["after the items", customOrder.slice(0, customOrder.indexOf(own) - 1), "invalid JSON"],
    ["in another kind", customOrder.replace("ConfigMapList", "SecretList"), "wrong kind"],
    ["with no kind and no metadata", `{${items}}`, "not a Kubernetes object"],
    ["in endless nesting", `{${own},"items":[${"[".repeat(2e6)}`, "invalid JSON"],
    [
      "in a deep item",
      `{${own},"items":[${'{"a":'.repeat(600)}1${"}".repeat(600)},${items.slice(9)}}`,
      "nested deeper",
    ],
  ])("is refused if it ends %s", async (_, json, message) => {
    const error = await failure(listFrom(json));
    expect(error).toBeInstanceOf(DecodeError);
    expect(error.message).toContain(message);
  });
});
