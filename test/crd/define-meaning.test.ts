// A CRD means what its schema means: the server and the library give one verdict, and what they accept is stored whole.
import { inspect } from "node:util";
import { type } from "arktype";
import fc from "fast-check";
import { builtIn, defineCrd, markers } from "kubewire/crd";
import { validate } from "kubewire/schema";
import { schemas } from "kubewire/schemas";
import { parseYaml, toYaml } from "kubewire/yaml";
import * as v from "valibot";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { failure, freshClient } from "../client/support.js";
import { seeded } from "../support/awkward.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { kits, parse, randomSchemas, samples, zodSchemas } from "./define-schemas.js";
import { crd, crdsPath, install, object, post } from "./support.js";

const names = { group: "example.com", kind: "Site", plural: "sites", scope: "Namespaced" } as const;
const define = (spec: any) => defineCrd({ ...names, versions: { v1: { spec } } });
const withField = (it: z.ZodType) => define(z.object({ it }));
const specOf = (spec: any) => (define(spec).versions.v1.schema as any).properties.spec;
const timeout = 60_000 * seeded(1).numRuns;
const { standard } = kits.valibot;

/** Compares the library with `validate`, which is quick enough to try every value. */
function disagreements(spec: any, values: unknown[]) {
  const { v1 } = define(spec).versions;
  const isValid = (it: unknown) => validate(v1, { metadata: { name: "a" }, spec: { it } }).issues.length === 0;
  return values.filter((it) => isValid(it) !== !!parse(spec, { it }));
}

describe.each(Object.entries(kits))("each plain type of %s", (_, kit) => {
  test.each(Object.keys(samples) as (keyof typeof samples)[])("gives the library's verdict on each %s", (group) => {
    for (const [index, schema] of kit.leaves[group].entries()) {
      const spec = kit.standard(kit.object({ it: { schema } }, "strip"));
      expect(disagreements(spec, [...samples[group], [], {}, true]), `${group}[${index}]`).toEqual([]);
    }
  });
});

test(
  "a random pattern matches the same strings, or is refused",
  () => {
    // prettier-ignore
    const atom = fc.constantFrom(
    "a", "k", "S", "é", ".", "\\s", "\\S", "\\w", "\\W", "\\d", "[^a]", "[a-k]", "[\\s,]", "[^\\S\\n]", "[^]", "[\\w-.]", "[[:a]", "\\u00e9",
    "\\x41", "\\cJ", "\\-", "\\/", "\\z", "{", "😀", "\\p{Lu}", "(a|\\S)", "(?<name>a.)", "(?:a|)",
  );
    const term = fc.tuple(atom, fc.constantFrom("", "", "", "*", "+", "?", "{2}", "+?")).map((parts) => parts.join(""));
    const pattern = fc.tuple(
      fc.constantFrom("", "^", "^", "^(?!a)", "^(?=.*k)", "a|"),
      fc.array(term, { minLength: 1, maxLength: 3 }).map((terms) => terms.join("")),
      fc.constantFrom("", "$", "$", "(?<!a)$"),
    );
    const characters = [..."aAkK\u212aSséÉ1 \u00a0\n\r\v-,/z{😀"];
    const short = ["", ...characters, ...[..."ak \n😀"].flatMap((first) => characters.map((second) => first + second))];
    const texts = [...short, "a😀a", "😀a😀", "aaa", "a\na", "a😀😀", "aka😀"];
    let translated = 0;
    const { seed, numRuns } = seeded(100);
    const flags = fc.constantFrom("", "", "u", "i", "iu", "s", "m", "y");
    for (const [parts, flag] of fc.sample(fc.tuple(pattern, flags), { seed, numRuns })) {
      let spec;
      try {
        spec = z.object({ it: z.string().regex(new RegExp(parts.join(""), flag)) });
        define(spec);
      } catch (error) {
        expect((error as Error).name).toMatch(/SyntaxError|KubewireError/);
        continue;
      }
      expect(disagreements(spec, texts), `/${parts.join("")}/${flag}`).toEqual([]);
      translated++;
    }
    expect(translated).toBeGreaterThan(numRuns / 2);
  },
  timeout,
);

/** Whether `whole` has everything that `part` has. */
function contains(whole: any, part: any): boolean {
  if (typeof part !== "object" || part === null) return whole === part;
  return (
    typeof whole === "object" && whole !== null && Object.keys(part).every((key) => contains(whole[key], part[key]))
  );
}

describe.runIf(has("cluster"))("on the API server", () => {
  let cluster: Cluster;
  beforeAll(async () => void (cluster = await startCluster()));
  afterAll(() => cluster?.stop());
  let installed = 0;

  /** Installs the schemas as fields of one CRD. Gives a function that tells what is stored for a value of one of them. */
  async function serve(specs: object[]) {
    const kind = `Case${installed++}`;
    await install(cluster, [
      crd(object(Object.fromEntries(specs.map((spec, index) => [`f${index}`, spec]))), { kind }),
    ]);
    const path = `/apis/example.com/v1/namespaces/default/${kind.toLowerCase()}s/a?fieldManager=test`;
    async function send(method: string, query: string, contentType: string, body: object) {
      const headers = { "content-type": contentType };
      const reply = await cluster.request(path + query, { method, headers, body: JSON.stringify(body) });
      return JSON.parse(reply.body.toString());
    }
    // The server delays each create of a new kind by two seconds, so the values are tried as updates.
    const empty = { apiVersion: "example.com/v1", kind, metadata: { name: "a" } };
    const { resourceVersion } = (await send("PATCH", "", "application/apply-patch+yaml", empty)).metadata;
    return async (index: number, value: unknown): Promise<{ stored?: any; refusal?: string }> => {
      const body = { ...empty, metadata: { name: "a", resourceVersion }, spec: { [`f${index}`]: value } };
      const reply = await send("PUT", "&dryRun=All", "application/json", body);
      if (reply.kind !== "Status") return { stored: reply.spec[`f${index}`] };
      expect(reply.code, reply.message).toBe(422);
      return { refusal: reply.message };
    };
  }

  test.each(Object.entries(kits))(
    "random schemas of %s give the library's verdict, and store a value whole",
    async (name, kit) => {
      const { seed, numRuns: rounds } = seeded(1);
      const next = randomSchemas(kit, seed);
      const counts = { schemas: 0, refusedSchemas: 0, accepted: 0, refused: 0, pruned: 0 };
      const faults: string[] = [];
      for (let round = 0; round < rounds; round++) {
        const cases = Array.from({ length: 60 }, next).flatMap((drawn) => {
          counts.schemas++;
          try {
            return { ...drawn, spec: specOf(kit.standard(drawn.schema)) };
          } catch (error) {
            // A refusal names the field, and says what to write instead.
            expect((error as Error).message, drawn.text).toMatch(/^v1\.spec\.it.*: .*(; \w| must be)/);
            counts.refusedSchemas++;
            return [];
          }
        });
        const write = await serve(cases.map(({ spec }) => spec));
        for (const [index, { schema, text, value: nextValue }] of cases.entries()) {
          const values = new Map(Array.from({ length: 8 }, nextValue).map((value) => [JSON.stringify(value), value]));
          await Promise.all(
            [...values.values()].map(async (value) => {
              const output = parse(schema, value);
              const { stored, refusal } = await write(index, value);
              // The server drops a null or an unknown field that the schema has no room for, and judges the rest.
              const isPruned = !output && stored && !contains(stored, value) && parse(schema, stored);
              counts[isPruned ? "pruned" : output ? "accepted" : "refused"]++;
              if (isPruned || (output ? contains(stored, output.value) : refusal)) return;
              faults.push(inspect({ text, value, output, stored, refusal }, { depth: 9, breakLength: 200 }));
            }),
          );
        }
      }
      if (rounds > 1) console.log(name, counts);
      expect(faults.slice(0, 8)).toEqual([]);
      expect(counts.refusedSchemas / counts.schemas).toBeLessThan(1 / 3);
      expect(counts.accepted / counts.schemas).toBeGreaterThan(1);
      expect(counts.refused / counts.schemas).toBeGreaterThan(1);
      expect(counts.pruned / counts.accepted).toBeLessThan(0.2);
    },
    timeout,
  );

  test("the schemas in which Go and JavaScript differ give the library's verdict", async () => {
    const small = z.object({
      type: z.literal("small"),
      size: z.int().max(3),
      disk: z.object({ a: z.int().optional() }),
    });
    const large = z.object({ type: z.literal("large"), size: z.int().min(3), disk: z.object({ a: z.int() }) });
    const open = { k: "a", extra: { deep: [1] } };
    const cases: [schema: any, accepted: unknown[], refused: unknown[]][] = [
      [type("object"), [open], ["a"]],
      [type({ k: "string" }), [open], [{}]],
      [standard(v.looseObject({ k: v.string() })), [open], [{}]],
      [z.looseObject({}).and(z.object({ extra: z.object({}) })), [open], [{}]],
      [z.string().regex(/^[a-z]+$/i), ["Abc"], ["\u212a"]],
      [z.hostname(), ["my-svc"], ["-a"]],
      [z.url(), ["https://a.io#x"], ["/path"]],
      [type("string.date.iso"), ["2024-01-01"], ["today"]],
      [z.iso.datetime(), ["2024-01-01T10:00:00Z"], [[]]],
      [z.number().multipleOf(0.5), [2, -1.5], [0.75]],
      [z.number().lt(1.5), [1], [1.5]],
      [z.number().min(0.5), [0.5], [0]],
      [z.float32(), [1, -1, 1e30], [1e39]],
      [z.int(), [2 ** 53 - 1], [1e16]],
      [z.literal([1, 2.5]), [1, 2.5], [1.5]],
      [z.literal([1, "a"]), [1, "a"], [97]],
      [z.union([z.literal("auto"), z.int().min(1)]), ["auto", 1], ["other", 0]],
      [z.xor([z.object({ a: z.int() }), z.object({ b: z.int() })]), [{ a: 1 }], [{ a: 1, b: 1 }]],
      [
        z.discriminatedUnion("type", [small, large]),
        [{ type: "small", size: 1, disk: {} }],
        [
          { type: "small", size: 9, disk: {} },
          { type: "large", size: 9, disk: {} },
        ],
      ],
      [z.record(z.string().min(2).max(3), z.int()), [{ ab: 1 }], [{ a: 1 }, { abcd: 1 }]],
      [z.record(z.string().regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/), z.int()), [{ "a-b": 1 }], [{ "a-": 1 }]],
      [z.record(z.hostname(), z.string()).meta({ maxProperties: 64 }), [{ "a.io": "" }], [{ "a b": "" }]],
      [type("string <= 253"), ["😀".repeat(126)], ["😀".repeat(127)]],
      [type("(string <= 253)[]"), [["😀".repeat(126)]], [["😀".repeat(127)]]],
      [type("(string <= 4096)[] <= 100"), [["😀".repeat(2048)]], [["😀".repeat(2049)]]],
    ];
    const write = await serve(cases.map(([schema]) => specOf(schema)));
    for (const [index, [schema, accepted, refused]] of cases.entries()) {
      for (const value of accepted) {
        expect(parse(schema, value)?.value, `case ${index}`).toEqual(value);
        expect(await write(index, value), `case ${index}`).toEqual({ stored: value });
      }
      for (const value of refused) {
        expect(parse(schema, value), `case ${index}`).toBeUndefined();
        expect(await write(index, value), `case ${index}`).toHaveProperty("refusal");
      }
    }
  });

  test("a default takes the place of null where it does so in the library", async () => {
    const spec = standard(v.object({ a: v.nullish(v.number(), 1), list: v.array(v.nullish(v.number(), 2)) }));
    const write = await serve([specOf(spec), specOf(z.array(z.int().default(1)))]);
    expect(await write(0, { a: null, list: [null] })).toEqual({ stored: { a: 1, list: [2] } });
    expect(await write(1, [null])).toHaveProperty("refusal");
  });

  test("a quantity may be a fraction, and stays readable where a rule names it", async () => {
    const resources = z.literal(builtIn("ResourceRequirements"));
    const ruled = (rule: string) =>
      specOf(z.object({ resources, disk: z.literal(builtIn("Quantity")) }).meta(markers({ rules: [rule] })));
    const write = await serve([
      specOf(resources),
      ruled("quantity(string(self.disk)).isLessThan(quantity('2Gi'))"),
      ruled("self == oldSelf"),
    ]);
    const limits = { cpu: 0.5, memory: "1Gi", pods: 3 };
    expect(await write(0, { limits })).toEqual({ stored: { limits } });
    for (const cpu of ["half", true, [], {}]) expect(await write(0, { limits: { cpu } })).toHaveProperty("refusal");
    expect(await write(1, { resources: { limits }, disk: "1Gi" })).toHaveProperty("stored");
    expect(await write(1, { resources: {}, disk: "3Gi" })).toHaveProperty("refusal");
  });

  async function expectAccepted(crd: object) {
    const { status, text } = await post(cluster, `${crdsPath}?dryRun=All&fieldValidation=Strict`, crd);
    expect(status, text.slice(0, 1500)).toBe(201);
  }

  test("every CRD that it gives is accepted", async () => {
    let given = 0;
    await fc.assert(
      fc.asyncProperty(zodSchemas, async (it) => {
        const outcome = await (async () => withField(it))().catch((error) => error);
        if (outcome instanceof Error) return void expect(outcome.name).toBe("KubewireError");
        given++;
        await expectAccepted(outcome.crd);
      }),
      seeded(500),
    );
    expect(given).toBeGreaterThan(250);
  });

  test("every stable built-in type can be a field", async () => {
    const types = Object.keys(JSON.parse(schemas.json).definitions).filter((name) => /\/v\d+\./.test(name));
    for (let start = 0; start < types.length; start += 40) {
      const fields = types.slice(start, start + 40).map((name) => [name, z.literal(builtIn(name as any)).optional()]);
      await expectAccepted(withField(z.object(Object.fromEntries(fields))).crd);
    }
    expect(types.length).toBeGreaterThan(500);
  });

  test("a kind works with the client and with validate, as it was defined", async () => {
    const spec = z
      .object({
        replicas: z.int().min(0).default(1),
        colour: z.enum(["red", "green"]).nullable().optional(),
        tier: z.string().optional(),
        template: z.literal(builtIn("PodTemplateSpec")).optional(),
      })
      .meta(markers({ rules: [{ rule: "self.replicas < 9", message: "too many" }] }));
    const status = z.object({
      replicas: z.int().optional(),
      conditions: z
        .array(z.literal(builtIn("Condition")))
        .meta(markers({ listKeys: ["type"] }))
        .optional(),
    });
    const { crd, versions } = defineCrd({
      ...names,
      shortNames: ["si"],
      storage: "v1",
      versions: {
        v1: {
          spec,
          status,
          scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
          printerColumns: [{ name: "Tier", type: "string", jsonPath: ".spec.tier" }],
          selectableFields: [".spec.tier"],
        },
        v1beta1: { spec: spec.optional(), status, deprecated: "use v1" },
      },
    });
    await expectAccepted(
      defineCrd({ ...names, conversion: { service: { name: "a", namespace: "b" } }, versions: { v1: { spec } } }).crd,
    );
    await install(cluster, parseYaml(toYaml(crd)));
    const warnings: string[] = [];
    const { client, namespace } = await freshClient(cluster, { onWarning: (warning) => warnings.push(warning) });
    const sites = client.resource(versions.v1);
    const template = {
      metadata: { labels: { a: "b" } },
      spec: { containers: [{ name: "a", resources: { limits: { cpu: "1" } } }] },
    };
    expect(
      (await sites.create({ metadata: { name: "a" }, spec: { tier: "web", colour: null, template } })).spec,
    ).toEqual({ replicas: 1, tier: "web", colour: null, template });
    await sites.scale.patch("a", { merge: { spec: { replicas: 2 } } });
    await sites.status.patch("a", { merge: { status: { replicas: 2 } } });
    expect((await sites.list({ fieldSelector: { "spec.tier": "web" } })).items).toMatchObject([
      { spec: { replicas: 2 }, status: { replicas: 2 } },
    ]);
    expect(await cluster.kubectl("get", "si", "-n", namespace)).toMatch(/TIER\na +web/);
    await client.resource(versions.v1beta1).create({ metadata: { name: "old" } });
    expect(warnings).toEqual(["use v1"]);
    for (const wrong of [{ replicas: 9 }, { colour: "blue" }, { template: { spec: { containers: [{ name: 1 }] } } }]) {
      const object = { metadata: { name: "b" }, spec: wrong as any };
      expect((await failure(sites.create(object))).code).toBe(422);
      expect(validate(versions.v1, object).issues).toHaveLength(1);
    }
  });
});
