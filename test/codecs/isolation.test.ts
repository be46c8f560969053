import assert from "node:assert/strict";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { clone } from "kubewire";
import { ConfigMap, Pod, PodList } from "kubewire/core/v1";
import { describe, expect, it } from "vitest";
import { pods } from "../bench/workloads.js";

// Speed may not change what users see.

describe("fieldsV1, which is parsed on first use,", () => {
  const fieldsV1 = { "f:metadata": { 'k:{"a":"é"}': {} } };
  const plain = { manager: "m", fieldsV1 };
  const bytes = Pod.toProtobuf({ metadata: { managedFields: [plain, plain] } });
  const entries = () => Pod.fromProtobuf(bytes).metadata!.managedFields!;
  const entry = () => entries()[0];
  const written = (changed: object) =>
    Pod.fromProtobuf(Pod.toProtobuf({ metadata: { managedFields: [changed] } })).metadata!.managedFields![0];

  it("is data to everything that reads", () => {
    assert.deepEqual(entry(), plain);
    assert.deepEqual(plain, entry());
    expect(entry()).toStrictEqual(plain);
    for (const copy of [
      { ...entry() },
      structuredClone(entry()),
      clone(entry()),
      JSON.parse(JSON.stringify(entry())),
    ]) {
      assert.deepEqual(copy, plain);
    }
    assert.notDeepEqual(entry(), { ...plain, fieldsV1: {} });
  });

  it("is written as assigned, changed or deleted", () => {
    const [assigned, changed, deleted, replaced] = [entry(), entry(), entry(), entry()];
    assigned.fieldsV1 = { "f:a": {} };
    changed.fieldsV1!["f:b"] = {};
    delete deleted.fieldsV1;
    delete replaced.fieldsV1;
    replaced.fieldsV1 = {};
    const expected = [{ "f:a": {} }, { ...fieldsV1, "f:b": {} }, undefined, {}];
    expect([assigned, changed, deleted, replaced].map((each) => written(each).fieldsV1)).toEqual(expected);
    expect(
      clone({ managedFields: [assigned, changed, deleted, replaced] }).managedFields.map((each) => each.fieldsV1),
    ).toEqual(expected);
  });

  it("reads but refuses assignment when frozen, and takes it when sealed", () => {
    const frozen = Object.freeze(entry());
    expect(() => Object.assign(frozen, { fieldsV1: {} })).toThrow(TypeError);
    expect(frozen.fieldsV1).toEqual(fieldsV1);
    expect(frozen.fieldsV1).toBe(frozen.fieldsV1);
    expect(Object.isFrozen(frozen.fieldsV1), "freezing is shallow").toBe(false);
    expect(Object.assign(Object.seal(entry()), { fieldsV1: {} }).fieldsV1).toEqual({});
  });

  it("works behind a proxy, as in reactive frameworks", () => {
    expect(new Proxy(entry(), { get: Reflect.get }).fieldsV1).toEqual(fieldsV1);
  });

  it("is never shared between objects or with a clone", () => {
    const pod = Pod.fromProtobuf(bytes);
    const copy = clone(pod);
    const [first, second] = pod.metadata!.managedFields!;
    (first.fieldsV1!["f:metadata"] as any).changed = {};
    for (const other of [second, copy.metadata!.managedFields![0], entry()]) expect(other.fieldsV1).toEqual(fieldsV1);
  });
});

it("no two places in decoded or cloned objects share an object", () => {
  const bytes = PodList.toProtobuf({ items: [...pods(20, 1), {}, {}] });
  const seen = new Set();
  let visits = 0;
  const visit = (value: unknown) => {
    if (typeof value !== "object" || !value) return;
    visits++;
    seen.add(value);
    Object.values(value).forEach(visit);
  };
  const list = PodList.fromProtobuf(bytes);
  visit([list, clone(list), PodList.fromProtobuf(bytes)]);
  expect(seen.size).toBe(visits);
});

it("reusing the input buffer changes nothing", () => {
  const items = pods(5, 2);
  const bytes = PodList.toProtobuf({ items });
  const list = PodList.fromProtobuf(bytes);
  bytes.fill(0);
  assert.deepEqual(list.items, items);
});

it("encoded bytes own their buffer, even if a getter encodes meanwhile", () => {
  const expected = ConfigMap.toProtobuf({ data: { a: "b" } });
  const snapshot = [...expected];
  const data = {
    get a() {
      return Pod.toProtobuf({}) && "b";
    },
  };
  expect([...ConfigMap.toProtobuf({ data })]).toEqual(snapshot);
  Pod.toProtobuf({});
  expect([...new Uint8Array(expected.buffer)]).toEqual(snapshot);
});

describe("memory", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  async function megabytesInUse() {
    for (let pass = 0; pass < 3; pass++) await new Promise((resolve) => setTimeout(resolve, 10)).then(() => collect());
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return (heapUsed + arrayBuffers) / 1e6;
  }

  it("one pod does not keep its list's reply alive", async () => {
    const before = await megabytesInUse();
    const kept = [1, 2, 3, 4].map(
      (seed) => PodList.fromProtobuf(PodList.toProtobuf({ items: pods(1000, seed) })).items[500],
    );
    // The four replies are 25 MB.
    expect((await megabytesInUse()) - before).toBeLessThan(6);
    expect(kept.map((pod) => pod.status!.phase)).toEqual(Array(4).fill("Running"));
  });

  it("caches stay bounded", async () => {
    const before = await megabytesInUse();
    for (let round = 0; round < 3000; round++) {
      const unique = (index: number, length: number) => `${round}-${index}-`.padEnd(length, `${round}.${index}`);
      const finalizers = Array.from({ length: 60 }, (_, index) => unique(index >> 1, 250));
      Pod.fromProtobuf(
        Pod.toProtobuf({
          metadata: { finalizers, managedFields: [{ fieldsV1: { [unique(0, 10_000 + round)]: {} } }] },
        }),
      );
    }
    // 60 MB of distinct text went through.
    expect((await megabytesInUse()) - before).toBeLessThan(8);
  });
});
