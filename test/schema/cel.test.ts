import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { validate } from "kubewire/schema";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { fromExact, stringifyJson } from "kubewire/runtime";
import {
  crd,
  crdsPath,
  install,
  integer,
  kindsOf,
  kubewire,
  list,
  object,
  objectsUnder,
  post,
  version,
} from "../crd/support.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { sharedPath } from "../support/shared.js";
import { celCases } from "./cel-cases.js";
import { installable, ruled, uninstallable } from "./cel-crds.js";
import { randomCel } from "./cel-random.js";
import { pathOf, verdictsOnUpdates } from "./updates.js";

const text = { type: "string", maxLength: 20 };
const widget = (spec: unknown, more: object = {}) => ({
  apiVersion: "example.com/v1",
  kind: "Widget",
  metadata: { name: "a" },
  spec,
  ...more,
});
const judge = (schema: object, spec: unknown, oldSpec?: unknown) =>
  validate(kindsOf(crd(schema))[0], widget(spec), { oldObject: oldSpec === undefined ? undefined : widget(oldSpec) });

test("a broken rule gives its message, reason and field", () => {
  const fields = object({ a: integer, m: { type: "object", additionalProperties: integer } });
  const schema = ruled(
    fields,
    "self.a > 1",
    { rule: "self.a > 2", message: "too small", reason: "FieldValueForbidden", fieldPath: ".a" },
    { rule: "self.a > 3", messageExpression: "'is ' + string(self.a)", fieldPath: ".m['x.y']" },
    { rule: "self.a > 4", messageExpression: "string(self.m.x)", message: "instead" },
    "self.m.x > 0",
  );
  const { issues } = judge(schema, { a: 1 });
  expect(issues.map(({ keys, message }) => [keys.join(" "), message])).toEqual([
    ["spec", "failed rule: self.a > 1"],
    ["spec a", "too small"],
    ["spec m x.y", "is 1"],
    ["spec", "instead"],
    ["spec", "No such key: m, in the rule: self.m.x > 0"],
  ]);
  expect(issues[1]).toMatchObject({ code: "rule", rule: "self.a > 2", reason: "FieldValueForbidden" });
  expect(judge(schema, { a: "1" }).issues.map(({ code }) => code)).toEqual(["type"]);
});

test.each([
  "['a', 'b'].join('-') + ['c'].join() == 'a-bc'",
  "lists.range(3) == [0, 1, 2]",
  "[1, 2, 3].slice(1, 2) == [2] && [1, 2].reverse() == [2, 1] && [2, 1, 2].distinct() == [2, 1]",
  "[[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]]].flatten(2) == [1]",
  "[10, 9].sort() == [9, 10] && ['bb', 'c'].sortBy(x, x.size()) == ['c', 'bb']",
  "[1, 2].last().value() == 2 && ![].first().hasValue() && optional.unwrap([optional.of(1), optional.none()]) == [1]",
  `'"); process.exit(1); ("'.size() == 23 // own("@step", [false])`,
  Array.from({ length: 300 }, (_, index) => `self == ${299 - index}`).join(" || "),
])("a rule that the test server is too old or too frugal for holds: %#", (rule) =>
  expect(judge(ruled(integer, rule), 0)).toEqual({ issues: [], unchecked: [] }),
);

test("a rule that cannot be evaluated is listed with the reason", () => {
  expect(judge(ruled(integer, "novel(self)", "self >", "oldSelf.novel()"), 1)).toMatchObject({
    issues: [],
    unchecked: [
      { path: "spec", rule: "novel(self)", reason: expect.stringContaining("novel") },
      { rule: "self >", reason: expect.stringContaining("Unexpected") },
    ],
  });
});

test.each([
  "self.all(a, self.all(b, self.all(c, a + b + c >= 0))) || true",
  "lists.range(9223372036854775807).size() > 0",
  `['${"a".repeat(99)}']${".map(s, s.replace('a', s))".repeat(9)}.size() > 0`,
  `[self]${".map(l, l + l)".repeat(60)}.size() > 0`,
  `[self]${".map(l, [l, l])".repeat(60)}.flatten(99).size() > 0`,
  `[[1]]${".map(l, [l, l])".repeat(60)}.all(l, '%s'.format([l]) != '')`,
])("a costly rule is refused, and stops the rest: %#", (rule) => {
  const { issues } = judge(ruled(list(integer), rule, "false"), [...Array(2000).keys()]);
  expect(issues.map(({ message }) => message)).toEqual([expect.stringMatching(/^costs too much/)]);
});

test("the budget stops a search that reads the text again for each match", () => {
  const schema = ruled({ type: "string" }, "self.findAll('a*b|a').size() > 0");
  expect(judge(schema, `${"a".repeat(500)}cb`).issues).toEqual([]);
  expect(judge(schema, "a".repeat(20_000)).issues).toMatchObject([
    { message: expect.stringMatching(/^costs too much/) },
  ]);
});

test("the budget stops a short pattern that makes a large program", () => {
  const schema = ruled({ type: "string" }, `self.matches('${"[ab]{0,999}".repeat(4)}c')`);
  expect(judge(schema, "a".repeat(200_000)).issues).toMatchObject([
    { message: expect.stringMatching(/^costs too much/) },
  ]);
});

test("the budget allows many matches in a long text", () => {
  const schema = ruled(
    { type: "string" },
    "self.findAll('[a-z]+').size() == 30000 && self.findAll('b ').size() == 30000",
  );
  expect(judge(schema, "ab ".repeat(30_000)).issues).toEqual([]);
});

describe("with optionalOldSelf", () => {
  const optionally = (schema: object, rule: string) => ruled(schema, { rule, optionalOldSelf: true });
  const rising = optionally(integer, "!oldSelf.hasValue() || self >= oldSelf.value()");
  const risingField = optionally(object({ a: integer }), "!oldSelf.hasValue() || self.a >= oldSelf.value().a");
  const accepted = { issues: [], unchecked: [] };

  test("a new value is accepted", () => expect(judge(rising, 5)).toEqual(accepted));
  test("a rise is accepted", () => expect(judge(rising, 6, 5)).toEqual(accepted));
  test("a fall is refused", () => expect(judge(rising, 4, 5).issues[0].message).toMatch(/^failed rule/));
  test("a field's rise is accepted", () => expect(judge(risingField, { a: 6 }, { a: 5 })).toEqual(accepted));
  test("a field's fall is refused", () =>
    expect(judge(risingField, { a: 4 }, { a: 5 }).issues[0].message).toMatch(/^failed rule/));
});

test("a rule on kind is not excused by an update that leaves the kind as it was", () => {
  const [kind] = kindsOf(crd({}, { versions: [version("v1", object({ kind: ruled(text, "self == 'Gadget'") }))] }));
  expect(validate(kind, widget(undefined), { oldObject: widget(undefined) }).issues).toMatchObject([{ path: "kind" }]);
});

test("a rule fails on an old value that has another type than the schema's", () => {
  const schema = ruled(object({ a: integer }), "has(oldSelf.a)");
  expect(judge(schema, { a: 1 }, { a: "one" }).issues).toMatchObject([
    { message: expect.stringContaining("wrong type") },
  ]);
});

test("many cheap rules share one budget", () => {
  const items = [...Array(20).keys()];
  const schema = list(ruled(integer, "lists.range(900000).size() > self"));
  expect(judge(schema, items.slice(0, 5)).issues).toEqual([]);
  expect(judge(schema, items).issues).toMatchObject([{ path: "spec[11]" }]);
});

const faultsOf = (definition: object) =>
  validate(CustomResourceDefinition, definition).issues.map(({ path, message }) => `${path} ${message}`);

describe("a CRD", () => {
  test.each(installable)("is accepted with %s", (_, spec) => expect(faultsOf(crd(spec))).toEqual([]));

  test.each(uninstallable)("is refused with %s", (_, spec, fault) =>
    expect(faultsOf(crd(spec))).toEqual([expect.stringContaining(fault)]),
  );

  test.each([
    [250, []],
    [251, [expect.stringContaining("nested more than 250 deep")]],
  ])("with a rule that is %d levels deep", (depth, faults) =>
    expect(faultsOf(crd(ruled({ type: "boolean" }, `self${" == true".repeat(depth)}`)))).toEqual(faults),
  );

  test("only gets a warning for an unknown function, if the server is newer than our table", () => {
    const verdict = validate(CustomResourceDefinition, crd(ruled(integer, "novel(self)")), { kubernetes: "1.99" });
    expect(verdict.issues).toEqual([]);
    expect(verdict.warnings).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("no function novel") }),
    );
  });

  test("makes kubewire validate fail, and name the rule's line", async () => {
    const source = JSON.stringify(crd(ruled(integer, "self.typo > 0")), null, 1);
    const line = source.split("\n").findIndex((each) => each.includes("typo")) + 1;
    const { code, stdout } = await kubewire(["validate", "-"], source);
    expect(stdout).toMatch(new RegExp(`:${line}: error: .*rule: does not compile: .*no field typo`));
    expect(code).toBe(1);
  });

  test("is checked even if a keyword is set to undefined", () =>
    expect(faultsOf(crd(ruled({ ...integer, format: undefined }, "self")))).toHaveLength(1));

  test("has each fault placed in its version", () => {
    const versions = [version("v1", object({})), version("v2", ruled(object({}), "true", "self.metadata.uid != ''"))];
    expect(validate(CustomResourceDefinition, crd({}, { versions })).issues).toMatchObject([
      { keys: ["spec", "versions", 1, "schema", "openAPIV3Schema", "x-kubernetes-validations", 1, "rule"] },
    ]);
  });

  test.runIf(has("shared"))("of a real project is accepted", () => {
    const crds = objectsUnder(sharedPath("crds")).filter((each) => each?.kind === "CustomResourceDefinition");
    expect(crds.length).toBeGreaterThan(20);
    expect(crds.flatMap(faultsOf)).toEqual([]);
  });
});

describe.runIf(has("cluster"))("the API server", () => {
  let cluster: Cluster;
  /** A rule that fails shows its expression's result as the message. */
  function crdFor(name: string) {
    const [schema, , expressions] = celCases[name];
    const rules = expressions.map((each, index) => ({
      rule: "false",
      message: `error ${index}`,
      messageExpression: `'${index} <%s>'.format([${each}])`,
    }));
    return crd(ruled(schema, ...rules), { group: `${name.toLowerCase()}.example.com` });
  }

  beforeAll(async () => {
    cluster = await startCluster();
    await install(cluster, Object.keys(celCases).map(crdFor));
    // No result may depend on the host's zone. The server has started, and keeps its own.
    vi.stubEnv("TZ", "America/New_York");
  });
  afterAll(() => {
    vi.unstubAllEnvs();
    return cluster?.stop();
  });

  const dryRun = (spec: object) => post(cluster, `${crdsPath}?dryRun=All`, crd(spec, { group: "dry.example.com" }));

  test.each(installable)("installs a CRD with %s", async (_, spec) => {
    const { status, text } = await dryRun(spec);
    expect(status, text).toBe(201);
  });

  test.each(uninstallable)("refuses a CRD with %s", async (_, spec) => expect((await dryRun(spec)).status).toBe(422));

  test.each(Object.keys(celCases))("gives the same results for %s", async (name) => {
    const [, values, expressions] = celCases[name];
    const [kind] = kindsOf(crdFor(name));
    const succeeded = new Set<number>();
    for (const value of values) {
      const sent = fromExact(widget(value, { apiVersion: kind.apiVersion }));
      const { details } = JSON.parse((await post(cluster, pathOf(kind), sent)).text);
      const expected = details.causes.map(
        ({ message }: any) => /: (error \d+|\d+ <.*>)$/s.exec(message)?.[1] ?? message,
      );
      const { issues, unchecked } = validate(kind, sent);
      const shown = (messages: string[]) => messages.map((message, index) => `${expressions[index]} → ${message}`);
      expect
        .soft([shown(issues.map(({ message }) => message)), unchecked], String(value))
        .toEqual([shown(expected), []]);
      expected.forEach((message: string, index: number) => message.startsWith("error") || succeeded.add(index));
    }
    expect(expressions.filter((_, index) => !succeeded.has(index))).toEqual([]);
  });

  // To search further: KUBEWIRE_SEED=2 KUBEWIRE_EFFORT=10.
  const seed = Number(process.env.KUBEWIRE_SEED ?? 1);
  const rounds = Array.from({ length: Number(process.env.KUBEWIRE_EFFORT ?? 1) }, (_, round) => seed * 1000 + round);

  test.each(rounds)("agrees on random rules and values, in another time zone: seed %d", async (roundSeed) => {
    expect(new Date("2024-03-10T07:30:00Z").getHours()).toBe(3);

    const random = randomCel(roundSeed);
    const crdWith = (rules: object[]) => crd(ruled(random.schema, ...rules), { group: `r${roundSeed}.example.com` });
    const ruleAt = (path: string) => Number(/validations\[(\d+)\]/.exec(path)?.[1]);

    // Some rules have a wrong type on purpose, and the server finds others too costly. It names each.
    let rules = random.rules(500);
    for (let isFirst = true; ; isFirst = false) {
      const { status, text } = await post(cluster, `${crdsPath}?dryRun=All`, crdWith(rules));
      if (status === 201) break;
      const causes: { field: string; reason: string }[] = JSON.parse(text).details.causes;
      if (isFirst) {
        const wrong = causes.filter(({ reason }) => reason !== "FieldValueForbidden").map(({ field }) => ruleAt(field));
        const found = validate(CustomResourceDefinition, crdWith(rules)).issues.map(({ path }) => ruleAt(path));
        const sourcesOf = (indexes: number[]) => [...new Set(indexes)].map(random.sourceOf);
        expect(wrong).not.toEqual([]);
        expect.soft(sourcesOf(found)).toEqual(sourcesOf(wrong));
      }
      const refused = new Set(causes.map(({ field }) => ruleAt(field)));
      const kept = rules.filter((_, index) => !refused.has(index));
      expect(kept.length, text).toBeLessThan(rules.length);
      rules = kept;
    }
    expect(rules.length).toBeGreaterThan(300);

    await install(cluster, [crdWith(rules)]);
    const [kind] = kindsOf(crdWith(rules));
    const objectOf = (name: string, on: boolean) =>
      fromExact(widget({ ...random.value(), on }, { apiVersion: kind.apiVersion, metadata: { name } })) as any;
    /** What each rule that did not pass gave, by the rule's text. */
    const outcomesOf = (messages: string[]) =>
      new Map(
        messages.map((message) => {
          const [, isError, id, result] = /(rule: )?#(\d+)#(.*)$/s.exec(message) ?? [];
          return [random.sourceOf(+id) ?? message, isError ? "error" : result];
        }),
      );

    for (let count = 0; count < 24; count++) {
      const path = `${pathOf(kind)}/o${count}`;
      const oldObject = count % 2 ? objectOf(`o${count}`, false) : undefined;
      const sent = objectOf(`o${count}`, true);
      if (oldObject) sent.metadata = JSON.parse((await post(cluster, pathOf(kind), oldObject)).text).metadata;
      const reply = await cluster.request(oldObject ? path : pathOf(kind), {
        method: oldObject ? "PUT" : "POST",
        headers: { "content-type": "application/json" },
        body: stringifyJson(sent),
      });
      const theirs = outcomesOf(JSON.parse(reply.body.toString()).details.causes.map(({ message }: any) => message));
      const { issues, unchecked } = validate(kind, sent, { oldObject });
      const ours = outcomesOf(issues.map(({ message }) => message));
      const differences = [...new Set([...theirs.keys(), ...ours.keys()])]
        .filter((source) => theirs.get(source) !== ours.get(source))
        .map((source) => `${source} → ${ours.get(source)}, but on the server ${theirs.get(source)}`);
      expect(theirs.size).toBeGreaterThan(200);
      expect(unchecked).toEqual([]);
      expect.soft(differences, stringifyJson({ self: sent.spec, oldSelf: oldObject?.spec })).toEqual([]);
    }
  });

  test("agrees on updates, also of an object that a stricter schema has overtaken", async () => {
    const item = object(
      { name: text, size: ruled({ ...integer, maximum: 5 }, "self >= oldSelf") },
      { required: ["name"] },
    );
    const byName = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], maxItems: 5 };
    const spec = object({
      fixed: ruled(text, "self == oldSelf"),
      grandfathered: ruled(integer, { rule: "self < 5 || oldSelf.orValue(0) >= 5", optionalOldSelf: true }),
      short: { ...text, maxLength: 2 },
      even: ruled(integer, "self % 2 == 0"),
      needs: object({ a: integer, b: integer }, { required: ["a"] }),
      keyed: list(item, byName),
      atomic: list(ruled({ ...integer, minimum: 0 }, "self != 1"), { maxItems: 5 }),
      unique: list(integer, { "x-kubernetes-list-type": "set" }),
      free: integer,
    });
    const status = object({ ready: integer });
    const subresources = { subresources: { status: {} } };
    const strict = ruled(
      object({ spec, status }),
      "!has(self.status) || self.?spec.?free.orValue(0) <= self.status.ready",
    );
    const loose = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    const [before, after] = [loose, strict].map((root) => crd({}, { versions: [version("v1", root, subresources)] }));
    const [kind] = kindsOf(after);
    const old = {
      fixed: "a",
      grandfathered: 7,
      short: "long",
      even: 1,
      needs: { b: 1 },
      keyed: [
        { name: "x", size: 9 },
        { name: "y", size: 2 },
      ],
      atomic: [-1, 1],
      unique: [1, 1],
    };
    await install(cluster, [before]);
    await post(cluster, pathOf(kind), widget(old));
    const patch = (path: string, body: object) =>
      cluster.request(path, {
        method: "PATCH",
        headers: { "content-type": "application/merge-patch+json" },
        body: JSON.stringify(body),
      });
    await patch(`${pathOf(kind)}/a/status`, { status: { ready: 3 } });
    await patch(`${crdsPath}/widgets.example.com`, { spec: after.spec });
    await expect.poll(async () => (await post(cluster, `${pathOf(kind)}?dryRun=All`, widget(old))).status).toBe(422);

    const accepted = [
      {},
      { free: 3 },
      { fixed: undefined },
      { grandfathered: 8 },
      { keyed: [{ name: "y", size: 3 }, old.keyed[0], { name: "z", size: 0 }] },
      { unique: [2, 2] },
    ];
    const refused = [
      { free: 4 },
      { fixed: "b" },
      { short: "longer" },
      { even: 3 },
      { needs: { b: 2 } },
      { keyed: [{ name: "y", size: 1 }] },
      { keyed: [{ name: "z", size: 9 }] },
      { atomic: [-1] },
      { atomic: [1] },
    ];
    const updates = [...accepted, ...refused].map((change) => widget({ ...old, ...change }, { status: { ready: 9 } }));
    expect(await verdictsOnUpdates(cluster, kind, "a", updates)).toEqual([
      ...accepted.map(() => true),
      ...refused.map(() => false),
    ]);
    expect(validate(kind, widget(old), { oldObject: widget(old) }).warnings).toHaveLength(7);
    expect(validate(kind, widget({ grandfathered: 7 })).issues).toHaveLength(1);
  });
});
