import { JobList, Job } from "kubewire/batch/v1";
import { ControllerRevision, Deployment, StatefulSet } from "kubewire/apps/v1";
import { ConfigMap, Event, Pod, Secret } from "kubewire/core/v1";
import { APIVersions, DeleteOptions, PartialObjectMetadataList, Status } from "kubewire/meta/v1";
import { NodeMetrics } from "kubewire/metrics/v1beta1";
import * as scheme from "kubewire/scheme";
import { describe, expect, it } from "vitest";
import { bare, concat, envelope, field, varint } from "../support/wire.js";

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const holds = (bytes: Uint8Array, part: Uint8Array) => Buffer.from(bytes).includes(part);

describe("encodings that Go reads but never writes", () => {
  const pod = (...parts: Uint8Array[]) => Pod.fromProtobuf(envelope("v1", "Pod", ...parts));

  it("gives absent fields their zeros", () => {
    expect(pod()).toStrictEqual({
      apiVersion: "v1",
      kind: "Pod",
      metadata: {},
      spec: { containers: null },
      status: {},
    });
    expect(pod(field(2, field(2))).spec).toStrictEqual({ containers: [{ name: "", resources: {} }] });
  });

  it("takes fields in any order, and runs of a list apart", () => {
    const { metadata, spec } = pod(
      field(2, field(10, "node")),
      field(1, field(14, "a"), field(1, "name"), field(14, "b")),
    );
    expect(metadata).toStrictEqual({ name: "name", finalizers: ["a", "b"] });
    expect(spec).toStrictEqual({ containers: null, nodeName: "node" });
  });

  it("merges a repeated message, and keeps the last of a repeated scalar", () => {
    const label = (key: string, value: string) => field(11, field(2, value), field(1, key));
    const first = field(1, field(1, "old"), field(3, "gone"), label("a", "1"), label("b", "1"));
    const second = field(1, field(1, "new"), field(3), label("b", "2"));
    expect(pod(first, second).metadata).toStrictEqual({ name: "new", labels: { a: "1", b: "2" } });
  });

  it("takes packed and unpacked numbers together", () => {
    const groups = concat(varint(4, 1), field(4, hex("02 ac02")), field(4), varint(4, -1));
    expect(pod(field(2, field(14, groups))).spec!.securityContext).toStrictEqual({
      supplementalGroups: [1, 2, 300, -1],
    });
  });

  it("takes an envelope in any order, or without its type", () => {
    const [type, object] = [field(1, field(1, "v1"), field(2, "Pod")), field(2, field(1, field(1, "a")))];
    expect(scheme.fromProtobuf(concat("k8s\0", object, type))).toMatchObject({ kind: "Pod", metadata: { name: "a" } });
    expect(Pod.fromProtobuf(concat("k8s\0", object))).toMatchObject({ apiVersion: "v1", kind: "Pod" });
  });
});

describe("text", () => {
  const data = (value: Uint8Array) =>
    ConfigMap.fromProtobuf(envelope("v1", "ConfigMap", field(2, field(1, "k"), field(2, value)))).data!.k;

  it("shows each byte of invalid UTF-8 as U+FFFD, and keeps a BOM", () => {
    expect(data(hex("61 e282 62 f09f98 ff c3a9 e282"))).toBe("a\ufffd\ufffdb\ufffd\ufffd\ufffd\ufffdé\ufffd\ufffd");
    expect(data(hex("efbbbf 61"))).toBe("\ufeffa");
  });

  it("never mistakes one string for a like one", () => {
    for (let length = 1; length < 270; length++) {
      for (const at of new Set([0, length >> 2, length >> 1, Math.max(0, length - 5), length - 1])) {
        for (const letter of "aaabbba") {
          const text = "a".repeat(at) + letter + "a".repeat(length - at - 1);
          expect(data(Buffer.from(text))).toBe(text);
        }
      }
    }
  });

  it("writes lengths of every size", () => {
    for (const length of [0, 23, 24, 63, 64, 127, 128, 16383, 16384, 2 ** 21]) {
      for (const text of ["x".repeat(length), "é".repeat(length)]) {
        expect(holds(ConfigMap.toProtobuf({ data: { k: text } }), field(2, field(1, "k"), field(2, text)))).toBe(true);
      }
    }
  });

  it("sorts map keys by their UTF-8 bytes", () => {
    const keys = ["", "10", "9", "a", "ab", "\uffff", "😀"];
    const data = Object.fromEntries(keys.toReversed().map((key) => [key, ""]));
    expect(holds(ConfigMap.toProtobuf({ data }), concat(...keys.map((key) => field(2, field(1, key), field(2)))))).toBe(
      true,
    );
  });

  it("takes base64 with line breaks, and a nil value as empty", () => {
    expect(Secret.fromProtobuf(Secret.toProtobuf({ data: { a: "YW\r\nI=", b: null as never } })).data).toEqual({
      a: "YWI=",
      b: "",
    });
  });
});

describe("times", () => {
  const through = (firstTimestamp: string) =>
    Event.fromProtobuf(Event.toProtobuf({ metadata: {}, involvedObject: {}, firstTimestamp })).firstTimestamp;

  it.each([
    ["1970-01-01T00:00:00Z", "1970-01-01T00:00:00Z"],
    ["1969-12-31T23:59:59.999Z", "1969-12-31T23:59:59Z"],
    ["2024-02-29T23:30:00-01:00", "2024-03-01T00:30:00Z"],
    ["0001-01-01T00:00:00Z", null],
    ["0000-02-29T00:00:00Z", "0000-02-29T00:00:00Z"],
    ["9999-12-31T23:59:59-10:00", "10000-01-01T09:59:59Z"],
  ])("%s reads back as %s", (input, output) => expect(through(input)).toBe(output));

  it.each([
    "2023-02-29T00:00:00Z",
    "2026-12-32T00:00:00Z",
    "2026-13-01T00:00:00Z",
    "2026-01-01T24:00:00Z",
    "2026-01-01",
    "2026-01-01T00:00:00",
    "",
  ])("refuses %j", (input) => expect(() => through(input)).toThrow("firstTimestamp: expected an RFC 3339 time"));

  it.each([
    ["90s", "1m30s"],
    ["1.5h", "1h30m0s"],
    ["-.5ms", "-500µs"],
    ["0", "0s"],
    ["1us1ns", "1.001µs"],
    ["-9223372036854775808ns", "-2562047h47m16.854775808s"],
  ])("the duration %s reads back as %s", (window, output) => {
    expect(NodeMetrics.fromProtobuf(NodeMetrics.toProtobuf({ window } as never)).window).toBe(output);
  });

  it.each(["", "1", "s", "1d", "1s ", "9223372036854775808ns", null, 5])("refuses the duration %j", (window) => {
    expect(() => NodeMetrics.toProtobuf({ window } as never)).toThrow(/^window: /);
  });
});

describe("embedded values", () => {
  const data = (raw: Uint8Array) =>
    ControllerRevision.fromProtobuf(envelope("apps/v1", "ControllerRevision", field(2, field(1, raw)))).data;

  it("transcodes CBOR", () => {
    const cbor = hex("d9d9f7 a4 4161 83 01 20 f93e00 6162 f6 4163 d6 42 0102 4164 1b 0020000000000001");
    expect(data(cbor)).toEqual({
      a: [1, -1, 1.5],
      b: null,
      c: "AQI=",
      d: 2 ** 53,
      $exact: { d: ["9007199254740993"] },
    });
  });

  it.each(["d9d9f7", "d9d9f7 9b ffffffffffffffff", "d9d9f7 a1 01 01", "d9d9f7 01 01", "d9d9f7 f97e00"])(
    "refuses the CBOR %s",
    (cbor) => {
      expect(() => data(hex(cbor))).toThrow(/invalid CBOR at offset/);
    },
  );

  it("writes JSON as JSON.stringify does", () => {
    const value = { 'q"\\': ["é\n\ud800", 1e21, -0.5, null, true, {}], skipped: undefined };
    expect(holds(ControllerRevision.toProtobuf({ revision: 1, data: value }), field(1, JSON.stringify(value)))).toBe(
      true,
    );
  });
});

describe("kinds", () => {
  it("know their REST facts", () => {
    expect(Deployment).toMatchObject({
      apiVersion: "apps/v1",
      plural: "deployments",
      scope: "Namespaced",
      listKind: "DeploymentList",
      allNamespacesVerbs: ["list", "watch"],
    });
    expect(Deployment.subresources.scale).toEqual({
      apiVersion: "autoscaling/v1",
      kind: "Scale",
      verbs: ["get", "patch", "update"],
    });
    expect(Job.list).toBe(JobList);
  });

  it("guard by apiVersion and kind", () => {
    expect(Pod.is({ apiVersion: "v1", kind: "Pod" })).toBe(true);
    expect(
      [{ apiVersion: "example.com/v1", kind: "Pod" }, { apiVersion: "v1", kind: "Node" }, {}, null, "Pod"].some(Pod.is),
    ).toBe(false);
  });

  it("give an empty list plain items", () => {
    expect(JobList.fromProtobuf(envelope("batch/v1", "JobList")).items).toEqual([]);
    expect(PartialObjectMetadataList.fromJson('{"items":null}').items).toEqual([]);
  });

  it("take a nested kind with or without its type", () => {
    const withClaim = (claim: object) =>
      bare(StatefulSet.toProtobuf({ spec: { volumeClaimTemplates: [claim] } } as never));
    expect(withClaim({ apiVersion: "v1", kind: "PersistentVolumeClaim" })).toEqual(withClaim({}));
  });

  it("keep the apiVersion that an unversioned kind came with", () => {
    expect(scheme.fromProtobuf(DeleteOptions.toProtobuf({ apiVersion: "apps/v1" }))).toStrictEqual({
      apiVersion: "apps/v1",
      kind: "DeleteOptions",
    });
    expect(APIVersions.fromProtobuf(envelope("", "APIVersions"))).not.toHaveProperty("apiVersion");
    expect(Status.toJson({ code: 404 })).toBe('{"apiVersion":"v1","kind":"Status","code":404}');
  });

  it("read JSON with a BOM, as text or bytes", () => {
    for (const json of ["\ufeff{}\r\n", Buffer.from("\ufeff{}\r\n")])
      expect(Pod.fromJson(json)).toStrictEqual({ apiVersion: "v1", kind: "Pod" });
  });
});
