import { spawn } from "node:child_process";
import { once } from "node:events";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { describe, expect, it } from "vitest";
import { parseDocuments } from "../../src/yaml/documents.js";
import { printYaml } from "../../src/yaml/print.js";
import { sharedCluster } from "../support/shared-cluster.js";
import { has } from "../support/requirements.js";
import { cliPath, runCli } from "../support/run.js";
import { concat, envelope, field, varint, watchFrame } from "../support/wire.js";

const configMap = Buffer.from(ConfigMap.toProtobuf({ metadata: { name: "a" }, data: { on: "1e3" } }));
const asYaml = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  'on': '1e3'\n";
const stream = concat(watchFrame("ADDED", configMap), watchFrame("DELETED", configMap));
const outlier = Buffer.from(
  Pod.toProtobuf(
    Pod.fromProtobuf(envelope("v1", "Pod", field(2, field(22, varint(5, 2n ** 63n - 1n)), field(999, "new")))),
  ),
);

describe.concurrent("decode and encode", () => {
  it.each([
    ["a reply", configMap],
    ["a gzipped reply", gzipSync(configMap)],
    ["etcdctl's output", concat("/registry/configmaps/default/a\n", configMap, "\n")],
  ])("decode prints %s as YAML", async (_, input) => {
    expect(await runCli(["decode"], { input })).toMatchObject({ code: 0, stdout: asYaml });
  });

  it.each(["yaml", "json"].flatMap((format) => [stream, outlier].map((input) => ({ format, input }))))(
    "encode undoes decode through $format (%#)",
    async ({ format, input }) => {
      const { stdout } = await runCli(["decode", "-o", format], { input });
      expect(stdout).not.toContain("$exact");
      const { bytes, stderr } = await runCli(["encode"], { input: `\ufeff${stdout.replaceAll("\n", "\r\n")}` });
      expect(bytes, stderr).toEqual(input);
    },
  );

  it("decode prints an event before the stream ends", async () => {
    const child = spawn(process.execPath, [cliPath, "decode", "-o", "json"]);
    child.stdin.write(watchFrame("ADDED", configMap));
    expect(JSON.parse(`${await once(child.stdout, "data")}`)).toMatchObject({
      type: "ADDED",
      object: { kind: "ConfigMap" },
    });
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
  });

  it.each([
    [["decode"], "", "<stdin>: the input is empty"],
    [["decode"], '{"kind":', "invalid JSON"],
    [["decode"], configMap.subarray(0, 40), "truncated input"],
    [["decode"], gzipSync(configMap).subarray(0, 30), "bad gzip data"],
    [["decode"], "k8s:enc:aescbc:v1:key:...", "encrypted at rest"],
    [["decode", "missing.pb"], "", "no such file"],
    [["encode"], "---\n# nothing\n", "holds no object"],
    [["encode"], `${asYaml}---\n${asYaml}`, "holds 2 documents"],
    [["encode"], `${asYaml}  a.b: 5\n`, '<stdin>:7: data["a.b"]: expected a string, got 5'],
    [
      ["encode"],
      "apiVersion: example.com/v1\nkind: Widget\n",
      'unknown kind "example.com/v1 Widget"; name its generated folder with --bindings',
    ],
  ])("%j refuses input %#", async (args, input, message) => {
    const { code, stdout, stderr } = await runCli(args, { input });
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toMatch(/^error: .*\n$/);
    expect(stderr).toContain(message);
  });
});

it("printed YAML reads back as the same value", () => {
  const lookalike = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."0189eE+-._xXob:"), maxLength: 6 }),
    fc.constantFrom("y", "Off", "~", "<<", "=", "2026-01-02", ".inf", " a\n", "a\r\nb"),
  );
  const number = fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((value) => value + 0);
  const leaf = fc.oneof(
    lookalike,
    fc.string({ unit: "binary" }),
    number,
    fc.constantFrom(1e21, 1.5e300, 1e-7, null, true),
  );
  const readsBack = fc.property(fc.dictionary(lookalike, leaf, { noNullPrototype: true }), (value) => {
    expect(parseDocuments(printYaml({ value }), "printed")[0].value).toEqual({ value });
  });
  fc.assert(readsBack, { seed: 1, numRuns: 3000 });
});

it.runIf(has("cluster"))("decode reads what the API server put in etcd", async () => {
  const cluster = await sharedCluster();
  const reply = await fetch(`${cluster.etcdUrl}/v3/kv/range`, {
    method: "POST",
    body: JSON.stringify({ key: btoa("/registry/namespaces/default") }),
  });
  const { stdout } = await runCli(["decode", "-o", "json"], {
    input: Buffer.from((await reply.json()).kvs[0].value, "base64"),
  });
  const served = JSON.parse((await cluster.request("/api/v1/namespaces/default")).body.toString());
  delete served.metadata.resourceVersion;
  expect(JSON.parse(stdout)).toEqual(served);
});
