import { crd, integer, list, object, open, string, version } from "../crd/support.js";

const format = (name: string) => ({ type: "string", format: name });
const either = [{ required: ["a"] }, { required: ["b"] }];
const ab = { a: string, b: string, c: string };
const resource = { apiVersion: "v1", kind: "Thing" };
const embedded = { type: "object", "x-kubernetes-embedded-resource": true };
const owner = { apiVersion: "v1", kind: "Pod", name: "a", uid: "1" };
const withMetadata = (metadata: unknown) => ({ ...resource, metadata });

export const validMetadata = [
  { labels: { "a.b/c_d": "", e: null }, annotations: { "A.b/c": "any thing" }, finalizers: ["a.b/c"] },
  { labels: {}, annotations: null, finalizers: [], generateName: "", surprise: 1 },
  {
    ownerReferences: [
      { ...owner, controller: true, surprise: 1 },
      { ...owner, uid: "2", controller: false },
    ],
  },
];

export const invalidMetadata = [
  { name: 5 },
  { name: "a/b" },
  { labels: { a: 1 } },
  { labels: { "a b": "c" } },
  { labels: { "A/b": "c" } },
  { labels: { a: "x".repeat(64) } },
  { labels: [] },
  { annotations: { "a/b/c": "" } },
  { annotations: { a: "é".repeat(140_000) } },
  { finalizers: ["a b"] },
  { finalizers: ["orphan", "foregroundDeletion"] },
  { creationTimestamp: "yesterday" },
  { generation: 1.5 },
  { ownerReferences: [{ ...owner, uid: undefined }] },
  { ownerReferences: [{ ...owner, kind: "Event" }] },
  {
    ownerReferences: [
      { ...owner, controller: true },
      { ...owner, uid: "2", controller: true },
    ],
  },
];

/** For each field of a test kind's spec: its schema, values that the server takes, and values that it refuses. */
export const keywordCases: Record<string, [schema: object, valid: unknown[], invalid: unknown[]]> = {
  string: [string, ["", null], [1, true, [], {}]],
  boolean: [{ type: "boolean" }, [false], ["true", 0]],
  integer: [integer, [0, -1, 2 ** 53], [1.5, "1", 1e19]],
  int32: [{ type: "integer", format: "int32" }, [2 ** 31 - 1, -(2 ** 31)], [2 ** 31, -(2 ** 31) - 1]],
  float: [{ type: "number", format: "float" }, [1, 1e38], [1e39, "1"]],
  range: [{ ...integer, minimum: 1, maximum: 5, exclusiveMaximum: true }, [1, 4], [0, 5]],
  fraction: [{ type: "number", minimum: 0.5, maximum: 2.5 }, [0.5, 2.5, 0, 2], [0.25, 2.75, 3, -1]],
  multiple: [{ ...integer, multipleOf: 3 }, [0, -9, 9007199254740990000], [4, 9007199254740991000]],
  tenths: [
    { type: "number", multipleOf: 0.1 },
    [0.3, 1.1, -0.5, 80.60000000000001],
    [0.35, 2, -80.60000000000001, 0.2999999999999, 1e15 + 0.5],
  ],
  length: [{ ...string, minLength: 2, maxLength: 3 }, ["ab", "😀😀😀"], ["😀", "abcd"]],
  enum: [{ ...string, enum: ["!=", "replace"] }, ["!="], ["Replace", ""]],
  objectEnum: [object(ab, { enum: [{ a: "1", b: "2" }] }), [{ b: "2", a: "1", pruned: 1 }], [{ a: "1" }]],
  nullableEnum: [{ ...string, nullable: true, enum: ["a", null] }, ["a"], [null, "b"]],
  nullable: [{ ...string, nullable: true, minLength: 1, default: "d" }, [null, "a"], [""]],
  caseless: [{ ...string, pattern: "^(?i)(abort|warn)?$" }, ["", "ABORT", "Warn"], ["stop", "warn\n"]],
  posix: [{ ...string, pattern: "^[[:alpha:]]\\pL\\z" }, ["aé"], ["éa", "a1"]],
  unanchored: [{ ...string, pattern: "b+" }, ["abc"], ["ac"]],
  backtracking: [{ ...string, pattern: "^(a+)+$" }, ["aaa"], [`${"a".repeat(5000)}!`]],
  intOrString: [{ "x-kubernetes-int-or-string": true }, [1, "1"], [1.5, true, {}]],
  quantity: [
    { "x-kubernetes-int-or-string": true, anyOf: [integer, string], pattern: "^\\d+(Mi)?$" },
    [5, "5Mi"],
    ["5 Mi", 0.5],
  ],
  items: [list(string, { minItems: 1, maxItems: 2 }), [["a", "a"]], [[], ["a", "b", "c"], [null], [1]]],
  defaultedItems: [list({ ...string, default: "d" }), [[null, "a"]], [[1]]],
  set: [list({ "x-kubernetes-int-or-string": true }, { "x-kubernetes-list-type": "set" }), [[1, "1"]], [[1, 2, 1]]],
  objectSet: [
    list(object(ab, { "x-kubernetes-map-type": "atomic" }), { "x-kubernetes-list-type": "set" }),
    [[{ a: "1" }, { b: "1" }]],
    [
      [
        { a: "1", b: "2" },
        { b: "2", a: "1", pruned: 1 },
      ],
    ],
  ],
  listMap: [
    list(object({ port: integer, protocol: { ...string, default: "TCP" }, a: string }, { required: ["port"] }), {
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["port", "protocol"],
    }),
    [[{ port: 1 }, { port: 1, protocol: "UDP" }]],
    [[{ port: 1 }, { port: 1, protocol: "TCP", a: "" }], [{}], [1]],
  ],
  map: [
    { type: "object", additionalProperties: integer, minProperties: 1, maxProperties: 2 },
    [{ a: 1, b: 2, c: null }, JSON.parse('{"__proto__": 1, "constructor": 2}')],
    [{}, { a: null }, { a: 1, b: 2, c: 3 }, { a: "1" }, JSON.parse('{"__proto__": "1"}')],
  ],
  defaultedMap: [
    { type: "object", additionalProperties: object({ a: { ...string, default: "d" } }, { default: {} }) },
    [{ x: null, y: {}, z: { a: null } }],
    [{ x: 1 }],
  ],
  anyMap: [{ type: "object", additionalProperties: true }, [{ a: 1, b: null, c: { lost: 1 }, d: [{ lost: 1 }] }], [[]]],
  closed: [{ type: "object", additionalProperties: false }, [{}], [{ a: 1 }]],
  inherited: [
    object({ constructor: string, toString: { ...string, default: "d" } }, { required: ["constructor"] }),
    [{ constructor: "" }],
    [{}],
  ],
  requiredDefault: [
    object({ a: { ...string, default: "d" }, b: string }, { required: ["a", "b"] }),
    [{ b: "" }],
    [{ b: null }],
  ],
  nestedDefault: [
    object({ a: object({ b: { ...integer, default: 0 } }, { default: {} }) }),
    [{}, { a: null }],
    [{ a: 1 }],
  ],
  anything: [open, [1, "a", [{ a: null }], { a: { b: null } }], []],
  partlyOpen: [
    object({ known: object(ab) }, open),
    [{ kept: { a: null }, known: { lost: 1, a: null } }],
    [{ known: 1 }],
  ],
  openItems: [list(object({ known: object(ab) }), open), [[{ kept: 1, known: { lost: 1 } }]], [[1]]],
  oneOf: [object(ab, { oneOf: either }), [{ a: "" }, { a: null, b: "" }], [{}, { a: "", b: "" }]],
  atMostOne: [object(ab, { oneOf: [{ not: { anyOf: either } }, ...either] }), [{}, { b: "" }], [{ a: "", b: "" }]],
  anyOf: [object(ab, { anyOf: either }), [{ a: "", b: "" }], [{ c: "" }]],
  allOf: [
    object(ab, { allOf: [{ required: ["a"] }, { properties: { a: { minLength: 2 } } }] }),
    [{ a: "ab" }],
    [{}, { a: "a" }],
  ],
  not: [{ ...string, nullable: true, not: { pattern: "^x" } }, ["y", null], ["x"]],
  anyFormat: [{ ...string, anyOf: [{ format: "ipv4" }, { format: "ipv6" }] }, ["::1", "1.2.3.4"], ["host"]],
  embedded: [
    { ...embedded, ...open },
    [
      { ...resource, kept: 1 },
      withMetadata(null),
      withMetadata({ name: "Any Name", creationTimestamp: "2026-01-02T03:04:05.6+01:00", generation: 0 }),
      ...validMetadata.map(withMetadata),
    ],
    [
      {},
      { ...resource, kind: "a b" },
      { ...resource, apiVersion: "a/b/c" },
      { ...resource, kind: null },
      withMetadata(1),
      withMetadata({ namespace: "A" }),
      withMetadata({ generation: -1 }),
      ...invalidMetadata.map(withMetadata),
    ],
  ],
  typedEmbedded: [
    object({ spec: object(ab), metadata: object({ name: { ...string, maxLength: 2 } }) }, embedded),
    [{ ...withMetadata({ name: "a", labels: { kept: "1" } }), lost: 1, spec: { lost: 1 } }],
    [withMetadata({ name: "abc" })],
  ],
  unknownFormat: [format("colour"), ["anything"], [[]]],
  bsonobjectid: [format("bsonobjectid"), ["507f1f77bcf86cd799439011"], ["507f"]],
  byte: [format("byte"), ["aGk=", "aGkh"], ["", "aGk", "a===", "aG-_"]],
  cidr: [
    format("cidr"),
    ["10.0.0.1/8", "010.0.0.0/08", "::/0", "::ffff:1.2.3.4/128"],
    ["10.0.0.0", "10.0.0.0/33", "::/129"],
  ],
  creditcard: [format("creditcard"), ["4111 1111 1111 1111", "378282246310005"], ["4111111111111112"]],
  date: [format("date"), ["2024-02-29", "0000-01-01"], ["2026-02-29", "2026-13-01", "2026-1-1", "2026-01-00"]],
  datetime: [
    format("date-time"),
    ["2026-01-02T03:04:05Z", "2026-01-02t03:04:05,123+99:00", []],
    ["2026-01-02 03:04:05Z", "2026-01-02T24:00:00Z", "2026-01-02T03:04:60Z", "2026-01-02T03:04:05", 1],
  ],
  duration: [format("duration"), ["1h30m", "0", "-.5s", "1.s", "3 days", "P1D", "5µs", "5μs"], ["", "5", "1y", "h"]],
  email: [
    format("email"),
    ["a@b", "A B <a.b@c.d>", '"a b"@c', "a@b (c)", "é@b"],
    ["a", "a@", "a..b@c", "a@b, c@d", "a b@c"],
  ],
  hexcolor: [format("hexcolor"), ["#fff", "A0B0C0"], ["#ffff"]],
  hostname: [
    format("hostname"),
    ["localhost", "a-b", "ab-c.example.com", "bücher.de"],
    ["ab-c", "a.b", "a.com.", "-a.com", "1.2.3.4", `${"a".repeat(64)}.com`],
  ],
  ipv4: [format("ipv4"), ["1.2.3.4", "01.2.3.004", "::ffff:1.2.3.4"], ["1.2.3", "1.2.3.256", "::1"]],
  ipv6: [
    format("ipv6"),
    ["::", "2001:DB8::1", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"],
    ["1.2.3.4", "1::2::3", "fe80::1%eth0", "::00001", "::01.2.3.4", "1:2:3:4::5:6:7:8"],
  ],
  isbn: [format("isbn"), ["0321751043", "978-0321751041", "080442957X"], ["0321751044"]],
  isbn10: [format("isbn10"), ["0321751043"], ["978-0321751041"]],
  isbn13: [format("isbn13"), ["978-0321751041"], ["978-0321751042"]],
  mac: [
    format("mac"),
    ["00:11:22:33:44:55", "00-11-22-33-44-55-66-77", "0011.2233.4455"],
    ["00:11:22:33:44", "00:11-22:33:44:55"],
  ],
  password: [format("password"), [""], [1]],
  rgbcolor: [format("rgbcolor"), ["rgb(0, 128,255)"], ["rgb(0,0,256)", "rgb(01,0,0)"]],
  ssn: [format("ssn"), ["111-22-3333"], ["111223333"]],
  uri: [
    format("uri"),
    ["https://u:p@example.com:8080/a b?%", "/path", "mailto:a@b", "*", "http://[::1]:80", "file:///a"],
    ["", "example.com", "http://a b", "http://a:b", "/%zz", "http://a#b", ":a", "/a\n"],
  ],
  uuid: [format("uuid"), ["A987FBC9-4BED-3078-CF07-9141BA07C9F3", "a987fbc94bed3078cf079141ba07c9f3"], ["a987"]],
  uuid3: [format("uuid3"), ["a987fbc9-4bed-3078-cf07-9141ba07c9f3"], ["a987fbc9-4bed-4078-cf07-9141ba07c9f3"]],
  uuid4: [format("uuid4"), ["a987fbc9-4bed-4078-8f07-9141ba07c9f3"], ["a987fbc9-4bed-4078-cf07-9141ba07c9f3"]],
  uuid5: [format("uuid5"), ["a987fbc9-4bed-5078-bf07-9141ba07c9f3"], ["a987fbc9-4bed-4078-8f07-9141ba07c9f3"]],
  shortName: [format("k8s-short-name"), ["a-1"], ["a.b", "A"]],
  longName: [format("k8s-long-name"), ["a-1.b"], ["a..b"]],
  replicas: [{ "x-kubernetes-int-or-string": true }, [0, 2 ** 31 - 1], [-1, 2 ** 31, "1"]],
};

const spec = object(Object.fromEntries(Object.entries(keywordCases).map(([name, [schema]]) => [name, schema])));
const subresources = {
  status: {},
  scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
};
const root = object({
  metadata: object({ name: { ...string, maxLength: 20 } }),
  spec,
  status: object({ replicas: integer }),
});

export const keywordsCrd = crd(
  {},
  { group: "keywords.example.com", kind: "Keyword", versions: [version("v1", root, { subresources })] },
);
