import assert from "node:assert/strict";
import { clone, getInt64, setInt64 } from "kubewire";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { ControllerRevision, Deployment } from "kubewire/apps/v1";
import { Lease, LeaseList } from "kubewire/coordination/v1";
import { ConfigMap, LimitRange, Pod, PodList, Service } from "kubewire/core/v1";
import { NetworkPolicy } from "kubewire/networking/v1";
import { Role } from "kubewire/rbac/v1";
import { ResourceSlice } from "kubewire/resource/v1";
import { describe, expect, it } from "vitest";
import { concat, envelope, field, varint } from "../support/wire.js";

// Faults that users have reported against other libraries.

const codecs = {
  protobuf: (kind: any, object: object) => kind.fromProtobuf(kind.toProtobuf(object)),
  JSON: (kind: any, object: object) => kind.fromJson(kind.toJson(object)),
};
const copies = {
  spread: (object: any) => ({ ...object }),
  structuredClone: (object: any) => structuredClone(object),
  clone,
};

const withSchema = (openAPIV3Schema: object) => ({ spec: { versions: [{ name: "v1", schema: { openAPIV3Schema } }] } });
const schemaOf = (definition: any) => definition.spec.versions[0].schema.openAPIV3Schema;

describe.each(Object.entries(codecs))("through %s", (_, through) => {
  it("keeps a NetworkPolicy's `from` and its empty selector", () => {
    const ingress = [{ from: [{ podSelector: {} }] }, {}];
    expect(through(NetworkPolicy, { spec: { ingress } }).spec.ingress).toStrictEqual(ingress);
  });

  it("keeps wire names that are keywords or hold punctuation", () => {
    const limits = [{ type: "Container", default: { cpu: "1" } }];
    expect(through(LimitRange, { spec: { limits } }).spec.limits).toStrictEqual(limits);
    const schema = {
      enum: ["a", 1, null, { b: [] }],
      default: { $exact: 5, b: { $exact: {} } },
      $ref: "#/a",
      $schema: "b",
      "x-kubernetes-int-or-string": true,
      "x-kubernetes-preserve-unknown-fields": false,
      "x-kubernetes-validations": [{ rule: "true" }],
      properties: { $exact: { type: "string" }, $unknown: {}, fieldsV1: { type: "object" } },
    };
    expect(schemaOf(through(CustomResourceDefinition, withSchema(schema)))).toStrictEqual(schema);
  });

  it.each([
    ["2026-01-02T03:04:05.180Z", "2026-01-02T03:04:05.180000Z"],
    ["2026-01-02T03:04:05Z", "2026-01-02T03:04:05.000000Z"],
    ["2026-01-02T03:04:05.123456999Z", "2026-01-02T03:04:05.123456Z"],
  ])("sends the MicroTime %s as %s", (renewTime, sent) => {
    const lease = Object.freeze({ spec: Object.freeze({ renewTime }) });
    expect(through(Lease, lease).spec.renewTime).toBe(sent);
    expect(through(LeaseList, { items: [lease] }).items[0].spec.renewTime).toBe(sent);
  });

  it("tells targetPort 3000 from '3000'", () => {
    const ports = [
      { port: 1, targetPort: 3000 },
      { port: 2, targetPort: "3000" },
      { port: 3, targetPort: "" },
    ];
    expect(through(Service, { spec: { ports } }).spec.ports).toStrictEqual(ports);
  });

  it("tells a zero from an absent field", () => {
    expect(through(Deployment, { spec: { replicas: 0 } }).spec.replicas).toBe(0);
    expect(through(Deployment, { spec: {} }).spec).not.toHaveProperty("replicas");
    expect(through(Pod, { spec: { automountServiceAccountToken: false } }).spec.automountServiceAccountToken).toBe(
      false,
    );
    expect(through(Pod, { spec: {} }).spec).not.toHaveProperty("automountServiceAccountToken");
  });

  it("takes a null creationTimestamp and a null required array", () => {
    const role = through(Role, { metadata: { creationTimestamp: null }, rules: null });
    expect(role.metadata.creationTimestamp ?? null).toBeNull();
    expect(role.rules).toBeNull();
  });

  it.each([
    { items: { type: "string" } },
    { items: [{ type: "string" }, {}] },
    { additionalProperties: false },
    { additionalProperties: true },
    { additionalProperties: {} },
    { dependencies: { a: ["b"], c: { type: "string" } } },
    { minimum: 0, maximum: 9223372036854776000, multipleOf: 0.1 },
  ])("round-trips the schema %j", (schema) => {
    expect(schemaOf(through(CustomResourceDefinition, withSchema(schema)))).toStrictEqual(schema);
  });

  it("treats __proto__ and constructor as ordinary keys", () => {
    const data = JSON.parse('{"__proto__":"a","constructor":"b","toString":"c"}');
    for (const result of [through(ConfigMap, { data }), clone({ data })]) assert.deepEqual(result.data, data);
    const schema = JSON.parse('{"properties":{"__proto__":{"type":"string"}},"default":{"__proto__":{"a":1}}}');
    assert.deepEqual(schemaOf(clone(through(CustomResourceDefinition, withSchema(schema)))), schema);
  });
});

it("keeps a MicroTime's offset in JSON, and applies it in protobuf", () => {
  const lease = { spec: { renewTime: "2026-01-02T03:04:05.5-01:30" } };
  expect(codecs.JSON(Lease, lease).spec.renewTime).toBe("2026-01-02T03:04:05.500000-01:30");
  expect(codecs.protobuf(Lease, lease).spec.renewTime).toBe("2026-01-02T04:34:05.500000Z");
});

describe("integers past 2^53", () => {
  const largest = 2n ** 63n - 1n;
  const json = `{"items":[{"spec":{"tolerations":[{"tolerationSeconds":${largest}},{"tolerationSeconds":5}]}}]}`;
  const bytes = envelope("v1", "PodList", field(2, field(2, field(22, varint(5, largest)), field(22, varint(5, 5)))));

  it.each(Object.entries(copies))("are written back unchanged after %s", (_, copy) => {
    for (const list of [PodList.fromJson(json), PodList.fromProtobuf(bytes)]) {
      const [outlier, ordinary] = list.items[0].spec!.tolerations!;
      expect(outlier.tolerationSeconds).toBe(2 ** 63);
      expect(ordinary).toStrictEqual({ tolerationSeconds: 5 });
      const pod = { spec: { containers: [], tolerations: [{ ...copy(outlier), key: "changed" }] } };
      expect(Pod.toJson(pod)).toContain(`"tolerations":[{"tolerationSeconds":${largest},"key":"changed"}]`);
      expect(Buffer.from(Pod.toProtobuf(pod)).includes(varint(5, largest))).toBe(true);
    }
  });

  it("give way to a new value", () => {
    const list = PodList.fromProtobuf(bytes);
    list.items[0].spec!.tolerations![0].tolerationSeconds = 7;
    for (const through of Object.values(codecs)) {
      expect(through(PodList, list).items[0].spec.tolerations[0]).toStrictEqual({ tolerationSeconds: 7 });
    }
  });

  it.each([
    [
      ResourceSlice,
      "",
      '{"spec":{"devices":[{"name":"a","attributes":{"b":{"ints":[9007199254740993,1,9007199254740992,-9223372036854775808]}}}]}}',
      /"ints":\[.*?]/,
    ],
    [
      ControllerRevision,
      "an object",
      '{"data":{"a":[[12345678901234567891]],"b":"12345678901234567891","c":-9007199254740993}}',
      /"data":{.*?}/,
    ],
    [ControllerRevision, "a bare value", '{"data":18446744073709551615}', /"data":\d+/],
    [
      CustomResourceDefinition,
      "",
      JSON.stringify(withSchema({ enum: [1] })).replace("[1]", "[9007199254740993,[9007199254740995]]"),
      /"enum":.*?]]/,
    ],
  ])("survive both codecs in $0.kind %#", (kind: any, _, text, part) => {
    expect(kind.toJson(codecs.protobuf(kind, kind.fromJson(text)))).toContain(part.exec(text)![0]);
  });

  it("can be read and set exactly, without touching a copy", () => {
    const original = PodList.fromProtobuf(bytes).items[0].spec!.tolerations![0];
    const copy = { ...original };
    setInt64(copy, "tolerationSeconds", largest - 1n);
    expect([original, copy].map((each) => getInt64(each, "tolerationSeconds"))).toEqual([largest, largest - 1n]);
    setInt64(copy, "tolerationSeconds", 3n);
    expect(copy).toStrictEqual({ tolerationSeconds: 3 });
    expect(() => setInt64(copy, "tolerationSeconds", largest + 1n)).toThrow("does not fit 64 bits");
  });
});

describe("fields that the bindings do not know", () => {
  const [inSpec, inVolumeSource, inGap] = [
    concat(field(900, "new"), varint(901, 0)),
    field(99, "driver"),
    field(15, "retired"),
  ];
  const volume = field(1, field(1, "data"), field(2, inVolumeSource));
  const bytes = envelope("v1", "Pod", field(1, field(1, "a"), inGap, field(17)), field(2, volume, inSpec));

  it.each(Object.entries(copies))("survive protobuf's read, %s, change and write", (_, copy) => {
    const pod = Pod.fromProtobuf(bytes);
    const changed = {
      ...copy(pod),
      spec: { ...copy(pod.spec), nodeName: "changed", volumes: [copy(pod.spec!.volumes![0])] },
    };
    const written = Buffer.from(Pod.toProtobuf(Pod.fromJson(Pod.toJson(changed))));
    for (const part of [inSpec, volume, inGap]) expect(written.includes(part)).toBe(true);
    expect(Pod.fromProtobuf(written)).toStrictEqual(changed);
  });

  it("survive JSON's read, change and write", () => {
    const pod = Pod.fromJson('{"spec":{"newField":{"a":1}}}');
    expect(JSON.parse(Pod.toJson({ ...pod, metadata: {} })).spec).toEqual({ newField: { a: 1 } });
  });
});
