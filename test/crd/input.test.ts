import { dump } from "js-yaml";
import { describe, expect, test } from "vitest";
import { crd, definitionsIn, emitted, integer, list, object, string, version } from "./support.js";
import { notStructural } from "./not-structural.js";

const port = object({
  number: { ...integer, default: 80 },
  name: { ...string, description: "One\ntwo {{ inputs.x }}\n" },
});
const widget = crd(object({ first: port, second: port }));
const gadget = crd(list(string), { kind: "Gadget" });
const yaml = (value: unknown) => dump(value, { noRefs: true });
const clean = `${yaml(widget)}---\n${yaml(gadget)}`;
const untyped = ({ metadata, spec }: any) => ({ metadata, spec });

describe("input as people have it gives the same output as a clean file", () => {
  const stored = (each: any) => ({
    ...each,
    spec: {
      ...each.spec,
      conversion: { strategy: "None" },
      names: { ...each.spec.names, listKind: `${each.spec.names.kind}List` },
    },
    status: { storedVersions: ["v1"] },
  });
  test.each([
    ["a bundle", `---\n# nothing\n---\nkind: Namespace\napiVersion: v1\n---\n${clean}---\n---\n`],
    ["another order", `${yaml(gadget)}---\n${yaml(widget)}`],
    ["a repeat", `${clean}---\n${yaml(widget)}`],
    [
      "kubectl's List",
      dump({ apiVersion: "v1", kind: "List", items: [gadget, widget].map(stored) }, { sortKeys: true }),
    ],
    [
      "the server's list",
      JSON.stringify({
        apiVersion: widget.apiVersion,
        kind: `${widget.kind}List`,
        items: [gadget, widget].map(untyped),
      }),
    ],
    ["JSON with tabs", JSON.stringify([widget, gadget], null, "\t")],
    ["anchors", `${dump(widget)}---\n${dump(gadget)}`],
    ["a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    [
      "empty keywords",
      clean.replaceAll(/^( +)type: object$/gm, "$&\n$1required: []\n$1nullable: false\n$1description:"),
    ],
  ])("%s", (_, text) => {
    expect(text).not.toBe(clean);
    expect(emitted(text).files).toEqual(emitted(clean).files);
  });
});

test("one CRD in two files is merged, in either order", () => {
  const parts = ["v1", "v1beta1"].map((name) =>
    yaml(crd({}, { versions: [version(name, object({}), { storage: true })] })),
  );
  const whole = yaml(crd({}, { versions: [version("v1", object({})), version("v1beta1", object({}))] }));
  for (const order of [parts, parts.toReversed(), [...parts, whole]]) {
    expect(emitted(order.join("---\n")).files).toEqual(emitted(whole).files);
  }
});

test("a CRD is read without loss", () => {
  const rule = {
    rule: "self > 0",
    messageExpression: "'low'",
    reason: "FieldValueForbidden",
    fieldPath: ".a",
    optionalOldSelf: true,
  };
  const printerColumns = [{ name: "Size", type: "integer", jsonPath: ".spec" }];
  const conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"] } };
  const schema = object({ spec: { ...integer, "x-kubernetes-validations": [rule] } });
  const more = { additionalPrinterColumns: printerColumns, selectableFields: [{ jsonPath: ".spec" }] };
  const [definition] = definitionsIn(yaml(crd({}, { conversion, versions: [version("v1", schema, more)] })));
  expect(definition).toMatchObject({ conversion, versions: [{ schema, printerColumns, selectableFields: [".spec"] }] });
});

test("a long name is not repeated by every type below it", () => {
  const fields = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`f${index}`, object({ a: string })]));
  const text = JSON.stringify(crd(object({ ["x".repeat(100_000)]: object(fields) })));
  expect(emitted(text).files.get("example.com/v1.ts")!.length).toBeLessThan(text.length * 4);
});

describe("bad input is refused with the file, the place and the cause", () => {
  const lineOf = (text: string, marker: string) => text.split("\n").findIndex((line) => line.includes(marker)) + 1;

  test.each(notStructural)("a schema that is not structural: %s", (cause, root) => {
    expect(() => definitionsIn(yaml(crd({}, { versions: [version("v1", root)] })))).toThrow(
      new RegExp(`^in\\.yaml:\\d+: spec\\.versions\\[0\\]\\.schema\\.openAPIV3Schema\\S*: .*${cause}`),
    );
  });

  test("the line is the field's, also inside a List", () => {
    const text = yaml({ kind: "List", items: [gadget, crd(object({ untyped: { minimum: 1 } }))] });
    expect(() => definitionsIn(text)).toThrow(
      `in.yaml:${lineOf(text, "untyped:")}: spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.untyped: the schema is not structural`,
    );
  });

  test.each([
    ["{{- if .Values.crds }}", `{{- if .Values.crds }}\n${clean}{{- end }}\n`],
    ["{{- end }}", `${clean}{{- end }}\n`],
    ["{{ .Values.name }}", clean.replace("widgets.example.com", "{{ .Values.name }}")],
    ["{{- include", clean.replace("metadata:\n", 'metadata:\n  labels:\n    {{- include "labels" . | nindent 4 }}\n')],
    ["{{ .Values.group }}", clean.replace("group: example.com", 'group: "{{ .Values.group }}"')],
  ])("a Helm template: %s", (marker, text) => {
    expect(() => definitionsIn(text)).toThrow(
      new RegExp(`^in\\.yaml:${lineOf(text, marker)}: .*unrendered Helm template`),
    );
  });

  const root = object({});
  test.each([
    [{ ...widget, apiVersion: "apiextensions.k8s.io/v1beta1" }, /^in\.yaml:1: apiVersion: v1beta1 CRDs were removed/],
    [crd(string, { group: "../../escape.com" }), /spec\.group: must be a domain/],
    [crd(string, { kind: 'A"; run(); "' }), /spec\.names\.kind: must be/],
    [crd(string, { versions: [version("../v1", root)] }), /spec\.versions\[0\]\.name: must be/],
    [crd(string, { versions: [version("v1", root), version("v1", root)] }), /already a version v1/],
    [crd(string, { versions: [version("v2", root)] }), /exactly one version must have storage/],
    [crd(string, { versions: [{ ...version("v1", root), schema: null }] }), /openAPIV3Schema: is required/],
    [crd(string, { versions: [version("v1", root, { served: false })] }), /no CRD in the input has a served version/],
    [crd(string, { scope: "Global" }), /spec\.scope: must be one of Namespaced, Cluster/],
    [crd(string, { preserveUnknownFields: true }), /preserveUnknownFields: cannot be true/],
    [crd({ type: "text" }), /spec\.type: must be one of object/],
    [crd({ ...string, maxLength: "5" }), /maxLength: must be a number, not string/],
    [crd(object({}, { required: [true] })), /required\[0\]: must be a string \(quote/],
    [[widget, crd(string)], /^in\.yaml:\d+: spec\.names: Widget in example\.com is defined differently at in\.yaml:1$/],
    [[widget, crd(string, { kind: "WidgetList" })], /WidgetList in example\.com is defined differently/],
  ])("case %#", (input, message) => expect(() => emitted(yaml(input))).toThrow(message));

  test("a schema nested past the limit", () => {
    const nested = (depth: number): object => (depth === 0 ? string : object({ a: nested(depth - 1) }));
    expect(emitted(JSON.stringify(crd(nested(90)))).files.size).toBe(2);
    expect(() => emitted(JSON.stringify(crd(nested(100))))).toThrow(/^in\.yaml:1: nested deeper than the limit of 200/);
  });
});
