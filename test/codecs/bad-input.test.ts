import { clone, DecodeError, EncodeError, KubewireError } from "kubewire";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { ControllerRevision } from "kubewire/apps/v1";
import { Pod, PodList, Secret } from "kubewire/core/v1";
import * as scheme from "kubewire/scheme";
import { describe, expect, it } from "vitest";
import { pods } from "../bench/workloads.js";
import { concat, envelope, field, varint } from "../support/wire.js";

function thrownBy(action: () => unknown): any {
  try {
    action();
  } catch (error) {
    return error;
  }
}

const pod = (...parts: Uint8Array[]) => envelope("v1", "Pod", ...parts);
const raw = (...bytes: number[]) => Uint8Array.from(bytes);
const nest = <T>(depth: number, inner: T, wrap: (inner: T) => T) =>
  Array.from({ length: depth }).reduce<T>((value) => wrap(value), inner);

describe("fromProtobuf", () => {
  it.each([
    ["nothing", raw(), 'expected the protobuf magic "k8s\\0" at offset 0'],
    ["JSON", Buffer.from('{"kind":"Pod"}'), "got JSON at offset 0"],
    ["a string", "k8s\0", "expected a Uint8Array"],
    ["another kind", envelope("v1", "Node"), 'wrong kind: expected "v1 Pod", got "v1 Node"'],
    ["another group", envelope("example.com/v1", "Pod"), "wrong kind"],
    ["a length past the end", pod(raw(10, 5, 0)), "a length runs past the end at offset 17"],
    ["a length past its parent", pod(field(1, raw(10, 2)), field(2)), "a length runs past the end at offset 19"],
    ["a length of 4 GiB", pod(raw(10, 255, 255, 255, 255, 15)), "a length runs past the end"],
    ["a length that wraps to zero", pod(raw(10, 128, 128, 128, 128, 16)), "a length runs past the end"],
    ["an endless varint", pod(field(1, raw(56, ...Array(11).fill(128)))), "varint longer than ten bytes"],
    ["a varint past its parent", pod(field(1, raw(56, 128)), field(2)), "truncated input"],
    ["field zero", pod(raw(2, 0)), "invalid field number at offset 17"],
    ["a wrong wire type", pod(field(1, varint(1, 5))), "wrong wire type 0 for field 1 at offset 19"],
    ["a group", pod(raw(0x7b)), "invalid wire type 3"],
    ["a bad quantity", pod(field(2, field(32, field(1, "cpu"), field(2, field(1, "lots"))))), "invalid quantity"],
    [
      "a bad IntOrString",
      pod(field(2, field(2, field(10, field(1, field(3, field(1, varint(1, 2)))))))),
      "invalid IntOrString type 2",
    ],
    ["a time past any calendar", pod(field(1, field(8, varint(1, 2n ** 62n)))), "time out of range"],
    ["broken fieldsV1", pod(field(1, field(17, field(7, field(1, '{"f:a":{},}'))))), "invalid JSON"],
  ])("refuses %s", (_, bytes, message) => {
    const error = thrownBy(() => Pod.fromProtobuf(bytes as Uint8Array));
    expect(error).toBeInstanceOf(DecodeError);
    expect(error.message).toContain(message);
  });

  it.each([
    ["truncated", () => Pod.fromProtobuf(pod(raw(10, 5, 0)))],
    ["truncated", () => Pod.fromProtobuf(Buffer.from("k8s\0"))],
    ["invalid-json", () => Pod.fromJson('{"kind":')],
    ["wrong-kind", () => Pod.fromProtobuf(envelope("v1", "Node"))],
    ["wrong-kind", () => Pod.fromJson('{"kind":"Node"}')],
    ["malformed", () => Pod.fromProtobuf(pod(raw(2, 0)))],
    ["malformed", () => Pod.fromProtobuf(pod(field(1, field(17, field(7, field(1, "{"))))))],
  ])("says that the fault is %s (%#)", (code, decode) => expect(thrownBy(decode).code).toBe(code));

  it("refuses every cut through an object, and works again afterwards", () => {
    const [object] = pods(1, 1);
    const bytes = Pod.toProtobuf(object);
    // The last four bytes are two empty fields, without which the object is still whole.
    for (let length = 0; length < bytes.length - 4; length++) {
      expect(thrownBy(() => Pod.fromProtobuf(bytes.subarray(0, length)))).toBeInstanceOf(DecodeError);
    }
    expect(Pod.fromProtobuf(bytes)).toMatchObject(object);
  });

  it("takes deep nesting up to the limit, in any field order, and refuses more", () => {
    for (const after of [raw(), field(1, "out of order")]) {
      const schema = (depth: number) => nest(depth, concat(), (inner) => concat(field(28, inner), after));
      const definition = (depth: number) =>
        envelope(
          "apiextensions.k8s.io/v1",
          "CustomResourceDefinition",
          field(2, field(7, field(4, field(1, schema(depth))))),
        );
      expect(JSON.stringify(CustomResourceDefinition.fromProtobuf(definition(490))).split('"not"')).toHaveLength(491);
      expect(() => CustomResourceDefinition.fromProtobuf(definition(3000))).toThrow(
        /nested deeper than 500 levels at offset/,
      );
    }
    const deep = "[".repeat(1e5) + "]".repeat(1e5);
    expect(() =>
      ControllerRevision.fromProtobuf(envelope("apps/v1", "ControllerRevision", field(2, field(1, deep)))),
    ).toThrow("nested deeper");
    expect(() => Pod.fromProtobuf(pod(field(1, field(17, field(7, field(1, deep))))))).toThrow("nested deeper");
  });

  it("names a kind that the scheme lacks", () => {
    expect(() => scheme.fromProtobuf(envelope("example.com/v1", "Widget"))).toThrow(
      'unknown kind "example.com/v1 Widget"',
    );
    expect(() => scheme.toProtobuf({})).toThrow(EncodeError);
  });
});

describe("fromJson", () => {
  it.each([
    ["", "invalid JSON"],
    ['{"a":', "invalid JSON"],
    ["null", "expected a JSON object, got null"],
    ["[]", "expected a JSON object, got array"],
    [pod(), "expected JSON, got protobuf"],
    [{}, "expected text or a Uint8Array"],
    ['{"kind":"Status"}', "wrong kind"],
    ['{"items":{}}', "items: expected an array"],
    [`{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`, "nested deeper than 500 levels"],
  ])("refuses input %#", (json, message) => {
    const error = thrownBy(() => PodList.fromJson(json as string));
    expect(error).toBeInstanceOf(DecodeError);
    expect(error.message).toContain(message);
  });
});

describe("toProtobuf", () => {
  const container = (fields: object) => ({ spec: { containers: [{ name: "a" }, { name: "b", ...fields }] } });
  const at = "spec.containers[1]";

  it.each([
    [null, "", "expected an object, got null"],
    [[], "", "expected an object, got array"],
    [{ kind: "Node" }, "kind", 'expected Pod, got "Node"'],
    [{ apiVersion: "v2" }, "apiVersion", 'expected v1, got "v2"'],
    [{ spec: "x" }, "spec", "expected an object, got string"],
    [{ spec: [] }, "spec", "expected an object, got array"],
    [{ spec: new Date() }, "spec", "expected an object, got date"],
    [{ spec: { containers: {} } }, "spec.containers", "expected an array, got object"],
    [{ metadata: { labels: new Map([["a", "b"]]) } }, "metadata.labels", "expected an object, got map"],
    [{ metadata: { labels: { "a.io/b": 1, z: "" } } }, 'metadata.labels["a.io/b"]', "expected a string, got 1"],
    [{ metadata: { labels: { b: "", a: null } } }, "metadata.labels.a", "expected a value, got null"],
    [{ metadata: { creationTimestamp: new Date() } }, "metadata.creationTimestamp", "got date"],
    [{ metadata: { generation: 2 ** 53 } }, "metadata.generation", "setInt64"],
    [{ metadata: { generation: 1n } }, "metadata.generation", "got bigint"],
    [
      { metadata: { generation: 1e19, $exact: { generation: ["10000000000000000000"] } } },
      "metadata.generation",
      "out of the 64-bit range",
    ],
    [
      { metadata: { managedFields: [{ fieldsV1: { a: [NaN] } }] } },
      "metadata.managedFields[0].fieldsV1.a[0]",
      "got NaN",
    ],
    [container({ image: 5 }), `${at}.image`, "expected a string, got 5"],
    [container({ tty: "true" }), `${at}.tty`, "expected a boolean, got string"],
    [container({ args: ["a", null] }), `${at}.args[1]`, "got null"],
    [container({ ports: [{ containerPort: "80" }] }), `${at}.ports[0].containerPort`, "expected a 32-bit integer"],
    [container({ ports: [{ containerPort: 2 ** 31 }] }), `${at}.ports[0].containerPort`, "got 2147483648"],
    [container({ ports: [{ containerPort: 1.5 }] }), `${at}.ports[0].containerPort`, "got 1.5"],
    [
      container({ livenessProbe: { httpGet: { port: true } } }),
      `${at}.livenessProbe.httpGet.port`,
      "an integer or a string",
    ],
    [container({ resources: { limits: { cpu: "1 core" } } }), `${at}.resources.limits.cpu`, "expected a quantity"],
  ])("refuses value %# and names its path", (object, path, message) => {
    const error = thrownBy(() => Pod.toProtobuf(object as never));
    expect(error).toBeInstanceOf(EncodeError);
    expect(error).toMatchObject({ path, code: "invalid-value", message: expect.stringContaining(message) });
  });

  it.each([
    [{ spce: {} }, "spce"],
    [container({ imgae: null, image: "a", tty: undefined }), `${at}.imgae`],
    [container({ livenessProbe: { handler: {}, exec: {} } }), `${at}.livenessProbe.handler`],
    [{ metadata: { $unknown: "eAE=", nmae: "a" } }, "metadata.nmae"],
  ])("refuses unknown key %#", (object, path) => {
    expect(thrownBy(() => Pod.toProtobuf(object as never))).toMatchObject({
      code: "unknown-field",
      message: `${path}: unknown field`,
    });
  });

  it("passes over undefined, as JSON does", () => {
    expect(
      Pod.toProtobuf({ other: undefined, metadata: { name: undefined, labels: { a: undefined } } } as never),
    ).toEqual(Pod.toProtobuf({}));
  });

  it.each(["hunter2", "YQ", "YQ= =", "-_-_", "ŁŁŁŁ", 5])("refuses %j as base64", (password) => {
    expect(() => Secret.toProtobuf({ data: { password } } as never)).toThrow(
      /^data\.password: expected padded base64, got (string|5)$/,
    );
  });
});

it.each([NaN, Infinity, 1n, new Map([[1, 2]]), () => 1])("toJson refuses %s rather than change it", (value) => {
  expect(thrownBy(() => Pod.toJson({ spec: { priority: value } } as never))).toMatchObject({
    name: "EncodeError",
    path: "spec.priority",
  });
});

it("a cycle is an error, not a stack overflow", () => {
  const schema: any = {};
  schema.not = schema;
  const definition: any = { spec: { versions: [{ schema: { openAPIV3Schema: schema } }] } };
  for (const action of [CustomResourceDefinition.toProtobuf, CustomResourceDefinition.toJson, clone]) {
    const error = thrownBy(() => action(definition));
    expect(error).toBeInstanceOf(KubewireError);
    expect(error.message).toContain("nested deeper than 500 levels");
  }
});

it("deep nesting under fieldsV1, which JSON's checks pass over, is still our own error", () => {
  const json = (rest: string) =>
    `{"metadata":{"managedFields":[{"fieldsV1":${"[".repeat(1e5)}${"]".repeat(1e5)}}]}${rest}}`;
  expect(() => Pod.fromJson(json(',"a":9007199254740993'))).toThrow(DecodeError);
  expect(() => Pod.toJson(Pod.fromJson(json("")))).toThrow(EncodeError);
});

it("a JSON error does not quote the input", () => {
  for (const json of ['{"data":{"password":hunter2}}', "hunter2", `{"padding":"${"x".repeat(80)}","a":hunter2}`]) {
    expect(thrownBy(() => Secret.fromJson(json)).message).not.toContain("hunter2");
  }
});
