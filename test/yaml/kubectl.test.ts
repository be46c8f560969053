import fc from "fast-check";
import { Deployment } from "kubewire/apps/v1";
import { stringifyJson } from "kubewire/runtime";
import { parseYaml, toYaml } from "kubewire/yaml";
import { describe, expect, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { parseManifests } from "../../src/yaml/manifests.js";
import { printYaml } from "../../src/yaml/print.js";
import { seeded } from "../support/awkward.js";
import { has } from "../support/requirements.js";
import { sharedCluster } from "../support/shared-cluster.js";
import { run } from "../support/run.js";

const head = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n";
const typeMeta = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" } };

/** What kubectl reads, without a server. */
async function readByKubectl(input: string | Uint8Array) {
  const args = ["patch", "--local", "-f", "-", "--type", "merge", "-p", "{}", "-o", "json"];
  const { stdout, stderr } = await run(tools.kubectl()!, args, { input, env: { KUBECONFIG: "/dev/null" } });
  expect(stderr).toBe("");
  return stdout
    .split(/(?<=^\})\n/m)
    .filter(Boolean)
    .map((text) => JSON.parse(text));
}

async function expectSameAsKubectl(input: string | Uint8Array) {
  const ours = parseManifests(Buffer.from(input), "in.yaml").map(({ value }) => JSON.parse(stringifyJson(value)));
  expect(ours).toEqual(await readByKubectl(input));
}

const plainScalars = [
  "a",
  "a b",
  "yes",
  "N",
  "~",
  "0644",
  "0x1F",
  "1_000",
  "1e3",
  "-.5",
  "1.10",
  "12:30",
  "2026-01-02",
  "a:b",
  "a#b",
  "-a",
  "é",
  "=",
  "<<",
];

/** A value in brackets and quotes, broken over lines at any column. */
const flowValue = fc.letrec<{ value: string }>((tie) => {
  const gap = fc.constantFrom("", " ", "\n", "\n ", "\n      ", " # note\n", "\n\n");
  const words = (...special: string[]) =>
    fc
      .array(fc.constantFrom("a", " ", "#", ": ", "\n", "\n  ", "\n\n", "{", ...special))
      .map((parts) => parts.join(""));
  const spaced = fc.tuple(gap, tie("value"), gap).map((parts) => parts.join(""));
  return {
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...plainScalars),
      words('"', "''", "\\").map((text) => `'${text}'`),
      words("'", '\\"', "\\'", "\\n", "\\u00e9", "\\\n").map((text) => `"${text}"`),
      fc.array(spaced, { maxLength: 3 }).map((items) => `[${items.join()}]`),
      fc
        .array(fc.tuple(gap, spaced), { maxLength: 3 })
        .map((entries) => `{${entries.map(([before, value], index) => `${before}k${index}: ${value}`).join()}}`),
    ),
  };
}).value;

const blockScalar = fc
  .tuple(
    fc.constantFrom("|", ">", "|-", ">+", "|2", "| # note"),
    fc.array(fc.constantFrom("", "    a", "    # b", "      c: d", "    e  ")),
  )
  .map(([header, lines]) => [header, "    first", ...lines].join("\n"));

describe.runIf(has("cluster"))("kubectl reads the same", () => {
  test.each([
    'args: [\n  "a",\n  "b"\n]',
    `config: '{\n  "type": "bridge"\n}'`,
    'a:\n  b: "x\ny"\n  c: {\nd: e\n}',
    'a: "a"# comment',
    "a: \"it\\'s \\\\' and \\'\"",
    "a: [-]\nb: [x, -, y]\nc: {k: -}",
    "a: |# comment\n  text",
    `a: 1\n---#\n${head}b: 2\n--- # comment\n${head}`,
    "a: &a {p: 1, q: 1}\nb: {q: 2, <<: *a, p: 3}\nc: {<<: [*a, {p: 2, r: 2}]}",
    "on: 1\n010: 2\n1.50: 3\na: 1\na: 2",
    "a: !!str 5\nb: !!binary aGk=\nc: !custom {d: !other [1]}\ne: !!float 1",
    "? a\n: 1\nb:\n-\n- - 1\n  -\n...\n",
    "a:\t1\nb: 'x'\t# comment",
  ])("%j", (text) => expectSameAsKubectl(head + text));

  test("JSON objects one after another, and YAML after them", async () => {
    const json = JSON.stringify({ ...typeMeta, a: "}{\n" });
    await expectSameAsKubectl(`${json}${json} ${json}`);
    await expectSameAsKubectl(`${json}\n---\n${head}`);
  });

  test("UTF-16, in either byte order", async () => {
    const bytes = Buffer.from(`\ufeff${head}a: żółw 🐢\n---\n${head}`.replaceAll("\n", "\r\n"), "utf16le");
    await expectSameAsKubectl(bytes);
    await expectSameAsKubectl(bytes.swap16());
  });

  test("generated layouts", async () => {
    const values = fc.sample(fc.oneof({ weight: 4, arbitrary: flowValue }, blockScalar), seeded(1500));
    const text = values.map((value) => `${head}spec:\n  it: ${value}\n  after: 1\n`).join("---\n");
    await expectSameAsKubectl(text);
    await expectSameAsKubectl(text.replaceAll("\n", "\r\n"));
  });

  test("what we print", async () => {
    const pieces = fc.array(
      fc.constantFrom(
        ...plainScalars,
        "\n",
        " ",
        "\t",
        "---",
        "'",
        '"',
        "\r",
        "\u0085",
        "\u2028",
        "\ufeff",
        "\0",
        "🐢",
        "- ",
        "? ",
      ),
      { maxLength: 4 },
    );
    const text = pieces.map((parts) => parts.join(""));
    const value = fc.oneof(
      text,
      fc.double({ noNaN: true, min: -1e15, max: 1e15 }).map((number) => number + 0),
      fc.dictionary(text, fc.array(text), { noNullPrototype: true }),
    );
    const objects = fc.sample(value, seeded(1000)).map((spec) => ({ ...typeMeta, spec: [spec] }));
    const printed = objects.map((object) => printYaml(object)).join("---\n");
    expect(await readByKubectl(printed)).toEqual(objects);
    await expectSameAsKubectl(printed);
  });
});

test("toYaml does not depend on the order of keys", () => {
  const entries = ["a2", "a10", "a1b", "a1", "10", "9"].map((key) => [key, 0]);
  for (const shuffled of fc.sample(fc.shuffledSubarray(entries, { minLength: 6 }), seeded(30)))
    expect(toYaml(Object.fromEntries(shuffled))).toBe(toYaml(Object.fromEntries(entries)));
});

describe.runIf(has("cluster"))("toYaml prints in kubectl's order", () => {
  test("any two keys", async () => {
    const key = fc.string({ unit: fc.constantFrom(..."aZ_-./0019é~🐢"), minLength: 1, maxLength: 4 });
    const pairs = fc.sample(fc.tuple(fc.constantFrom("", "k", "k1", "k10"), key, key), seeded(1500));
    const spec = pairs.map(([prefix, one, other]) => ({ [prefix + one]: "one", [prefix + other]: "other" }));
    const args = ["patch", "--local", "-f", "-", "--type", "merge", "-p", "{}", "-o", "yaml"];
    const input = JSON.stringify({ ...typeMeta, spec });
    const { stdout } = await run(tools.kubectl()!, args, { input, env: { KUBECONFIG: "/dev/null" } });
    expect(toYaml(...parseYaml(input)).match(/one|other/g)).toEqual(stdout.match(/one|other/g));
  });

  test("a Deployment, whichever codec it came through", async () => {
    const cluster = await sharedCluster();
    await cluster.kubectl("create", "namespace", "to-yaml");
    await cluster.kubectl("create", "deployment", "web", "--image=web", "--port=80", "-n", "to-yaml");
    const path = "/apis/apps/v1/namespaces/to-yaml/deployments/web";
    const read = async (accept: string) => (await cluster.request(path, { headers: { accept } })).body;
    const text = toYaml(Deployment.fromProtobuf(await read("application/vnd.kubernetes.protobuf")));
    expect(text).toBe(toYaml(Deployment.fromJson(await read("application/json"))));
    const kubectls = await cluster.kubectl("get", "deployment/web", "-n", "to-yaml", "-oyaml", "--show-managed-fields");
    expect(text.replaceAll("'", '"')).toBe(kubectls.replaceAll("'", '"'));
  });
});
