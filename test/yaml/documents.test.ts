import { KubewireError } from "kubewire";
import { describe, expect, test } from "vitest";
import { stringifyJson } from "kubewire/runtime";
import { parseDocuments } from "../../src/yaml/documents.js";

const values = (input: string | Uint8Array): any[] => parseDocuments(input, "in.yaml").map(({ value }) => value);

describe("scalars are read as kubectl reads them", () => {
  test.each([
    ["yes", true],
    ["N", false],
    ["off", false],
    ["oFF", "oFF"],
    ["'yes'", "yes"],
    ["~", null],
    ["", null],
    ["0644", 420],
    ["0o17", 15],
    ["-0x1F", -31],
    ["0b101", 5],
    ["089", 89],
    ["1_000", 1000],
    ["1e3", 1000],
    ["-.5", -0.5],
    ["1e999", "1e999"],
    ["1.2.3", "1.2.3"],
    ["12:30", "12:30"],
    ["=", "="],
    ["2026-01-02", "2026-01-02"],
    ["2026-01-02T03:04:05Z", "2026-01-02T03:04:05Z"],
    ["!!str 5", "5"],
    ["!!int '5'", 5],
    ["!!binary aGk=", "hi"],
    ["!custom 5", "5"],
  ])("%s", (text, expected) => expect(values(`key: ${text}`)).toEqual([{ key: expected }]));
});

test("keys become strings, and the last duplicate wins", () => {
  expect(values("on: a\n010: b\nc: 1\nc: 2")).toEqual([{ true: "a", 8: "b", c: 2 }]);
});

test("empty documents are skipped; a BOM and CRLF change nothing", () => {
  const text = '\ufeff---\r\n# nothing\r\n---\r\na: |\r\n  b\r\n  c\r\n---\r\n---\r\n{"d": [1]}\r\n...\r\n';
  expect(values(text)).toEqual([{ a: "b\nc\n" }, { d: [1] }]);
  expect(values(new TextEncoder().encode(text))).toEqual(values(text));
  expect(values("")).toEqual([]);
});

test("JSON objects may follow one another", () => {
  const text = '{"a": "}\\n{"}\r\n\n{\n  "b": [\n{},\n{}\n]\n}\n';
  expect(values(text)).toEqual([{ a: "}\n{" }, { b: [{}, {}] }]);
  expect(parseDocuments(text, "f")[1].lineOf(["b", 1])).toBe(6);
});

test("aliases are separate copies of the anchor in force where they stand", () => {
  const [value] = values("a: &x [1]\nb: &y {k: *x}\nc: &x [2]\nd: *y\ne: *x");
  expect(value).toEqual({ a: [1], b: { k: [1] }, c: [2], d: { k: [1] }, e: [2] });
  expect(value.d.k).not.toBe(value.a);
});

test("merge keys", () => {
  const [value] = values("a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {<<: [*a, *b], q: 3}\nd: {'<<': 1}");
  expect(value.c).toEqual({ p: 1, q: 3, r: 2 });
  expect(value.d).toEqual({ "<<": 1 });
});

test("__proto__ is an own key", () => {
  const [value] = values("a: &a {__proto__: {x: 1}}\nb: {<<: *a}");
  expect(JSON.stringify(value)).toBe('{"a":{"__proto__":{"x":1}},"b":{"__proto__":{"x":1}}}');
});

test("integers past 2^53 keep their digits", () => {
  const [value] = values("a: &a {k: 9223372036854775807}\nb: {<<: *a, l: [[-9007199254740993]]}");
  expect(stringifyJson(value)).toBe(
    '{"a":{"k":9223372036854775807},"b":{"k":9223372036854775807,"l":[[-9007199254740993]]}}',
  );
});

test("lineOf gives a key's or item's line, or its nearest ancestor's", () => {
  const [, document] = parseDocuments(
    "a: 1\r\n---\r\n\r\nspec:\r\n  list:\r\n    - x\r\n    - k: 1\r\n      l:\r\n",
    "f",
  );
  const paths = [[], ["spec", "list"], ["spec", "list", 0], ["spec", "list", 1, "l"], ["spec", "list", 1, "no", 3]];
  expect(paths.map((path) => document!.lineOf(path))).toEqual([4, 5, 6, 8, 7]);
});

describe("bad input is named by file, line and cause, and never quoted", () => {
  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join("\n");
  test.each([
    ["a: 1\n b: s3cret", /^in\.yaml:2: invalid YAML/],
    ["a: 1\nb: *s3cret", /^in\.yaml:2: the alias has no anchor/],
    ["a: &x 1\n---\nb: *x", /^in\.yaml:3: the alias has no anchor/],
    ["a: !s3cret!x 1", /^in\.yaml:1: invalid YAML: malformed tag/],
    ["a: !s3cret^ 1", /^in\.yaml:1: invalid YAML: malformed tag/],
    ["a: !!int s3cret", /^in\.yaml:1: the value does not fit/],
    ["a: .inf", /^in\.yaml:1: JSON has no such number/],
    ["a:\n  [s3cret]: 1", /^in\.yaml:2: a key must be/],
    ["<<: s3cret", /^in\.yaml:1: a merge key/],
    ["a: &x [*x]", /^in\.yaml:1: nested deeper/],
    ["[".repeat(100_000), /^in\.yaml:1: nested deeper/],
    [`a0: &a0 x\n${bomb}`, /aliases expand past/],
    [`a: &a ${"x".repeat(1e6)}\nb: [${"*a,".repeat(40)}]`, /^in\.yaml:2: aliases expand past/],
    [new Uint8Array(32 * 1024 * 1024 + 1), /^in\.yaml: larger than/],
    [new Uint8Array([0x61, 0x3a, 0x20, 0xe9]), /^in\.yaml: not UTF-8/],
  ])("case %#", (input, message) => {
    expect(() => values(input)).toThrow(KubewireError);
    expect(() => values(input)).toThrow(message);
    expect(() => values(input)).not.toThrow(/s3cret/);
  });
});

describe("a slip is named on its own line", () => {
  const body = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  namespace: b\n";
  test.each([
    [`\`\`\`yaml\n${body}\`\`\`\n`, 1, "syntax", "Markdown code fence"],
    [`Apply this:\n\n~~~\n${body}~~~\n`, 3, "syntax", "Markdown code fence"],
    [`${body}---\n${body}\`\`\`\n`, 12, "syntax", "Markdown code fence"],
    [body.replace(": v1", ":\u00a0v1"), 1, "syntax", "no-break space (U+00A0)"],
    [body.replace(": Pod", ":\u00a0Pod"), 2, "syntax", "no-break space (U+00A0)"],
    [body.replace("metadata:", "metadata:\u00a0"), 3, "syntax", "no-break space (U+00A0)"],
    [body.replace(": a", ":\u3000a"), 4, "syntax", "unusual space (U+3000)"],
    [body.replace(": b", ":\u200bb"), 5, "syntax", "unusual space (U+200B)"],
    ["a: |\n  mot\u00a0: x\nb: [\n", 3, "syntax", "invalid YAML"],
    [`${body}token: {{TOKEN}}\n`, 6, "template", "unrendered template"],
    [`${body}token: {{ .Values.token }}\n`, 6, "template", "unrendered Helm template"],
    ['// A pod\n{\n  "kind": "Pod",\n  "apiVersion": "v1"\n}\n', 1, "syntax", "JSON has no comments"],
    ["[".repeat(300), 1, "limit", "nested deeper"],
  ])("case %#", (input, line, code, reason) => {
    const error = { file: "in.yaml", line, code, reason: expect.stringContaining(reason) };
    expect(() => values(input)).toThrow(expect.objectContaining(error));
  });
});

test("the nesting limit is exact", () => {
  const flow = (depth: number) => `${"[".repeat(depth)}1${"]".repeat(depth)}`;
  const block = (depth: number) => `${Array.from({ length: depth }, (_, n) => `${" ".repeat(n)}a:`).join("\n")} 1`;
  for (const nest of [flow, block]) {
    expect(values(nest(200))).toHaveLength(1);
    expect(() => values(nest(201))).toThrow(/nested deeper than the limit of 200/);
  }
});
