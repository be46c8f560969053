import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInformer } from "kubewire/informer";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { freshClient } from "../client/support.js";
import { managerOn, start, until } from "../controller/support.js";
import { crd, open, version } from "../crd/support.js";
import { tag, writeTinyModule } from "../generator/tiny-module.js";
import { has } from "../support/requirements.js";
import { runCli } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { concat, watchFrame } from "../support/wire.js";

const newFolder = scratchFolders();
const zoo = "test/generator/zoo";

describe.concurrent("kubewire api on a Go module", () => {
  const out = newFolder();
  const { protobuf } = JSON.parse(readFileSync(`${zoo}/fixtures.jsonl`, "utf8").split("\n")[1]);
  const wolf = Buffer.from(protobuf, "base64");
  beforeAll(async () => void (await runCli(["api", zoo, "--out", out])));

  it("--check passes on its own output", async () => {
    expect(await runCli(["api", zoo, "--out", out, "--check"])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("up to date"),
    });
  });

  it("decode suggests --bindings for a kind that it lacks", async () => {
    expect((await runCli(["decode"], { input: wolf })).stderr).toMatch(/unknown kind ".* Wolf"; .*--bindings/);
  });

  it("--groups keeps a group and what it needs", async () => {
    const some = newFolder();
    await runCli(["api", zoo, "--out", some, "--groups", "zoo.example.com"]);
    expect(Object.keys(snapshot(some)).filter((path) => !path.includes("/"))).toEqual([
      "packages",
      "scheme.ts",
      "zoo.example.com",
    ]);
  });

  it("prints a warning, and succeeds, where a kind loses its codec", async () => {
    const module = writeTinyModule(newFolder(), {
      fields: [`Part float32 ${tag("part", 2)}`, "optional float part = 2;"],
    });
    const { code, stderr } = await runCli(["api", module, "--out", newFolder()]);
    expect(stderr).toContain(
      "warning: example.com/toys/v1.Toy.part is a float32. No protobuf codec for Toy, ToyList\n",
    );
    expect(code).toBe(0);
  });

  it("fails, and writes nothing, where it finds no kind", async () => {
    const none = join(newFolder(), "out");
    const { code, stderr } = await runCli(["api", `${zoo}/apis/shared`, "--out", none]);
    expect(stderr).toContain("error: found no kind in example.com/zoo/apis/shared");
    expect(code).toBe(1);
    expect(existsSync(none)).toBe(false);
  });

  it("gives bindings with which encode undoes decode", async () => {
    const stream = concat(watchFrame("ADDED", wolf));
    const { stdout } = await runCli(["decode", "--bindings", out], { input: stream });
    expect(stdout).toContain("diet: Meat");
    expect((await runCli(["encode", "--bindings", out], { input: stdout })).bytes).toEqual(stream);
  });

  it.each([
    [undefined, "has no scheme.ts"],
    ['import "./lost.js";', "cannot load"],
    ["export {};", "exports no kinds"],
  ])("decode refuses bindings whose scheme is %s", async (text, message) => {
    const folder = newFolder();
    if (text) writeFileSync(join(folder, "scheme.ts"), text);
    const result = await runCli(["decode", "--bindings", folder], { input: wolf });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(new RegExp(`^error: .*${message}.*\n$`)) });
  });
});

describe.runIf(has("cluster"))("kubewire api on a Go module, with --from-cluster", () => {
  let cluster: SharedCluster;
  let warnings: string;
  let Wolf: any;
  beforeAll(async () => {
    const versions = [version("v1", { type: "object", ...open }, { subresources: { status: {} } })];
    const definition = crd({}, { group: "zoo.example.com", kind: "Wolf", versions });
    cluster = await sharedCluster({ crds: [definition] });
    const out = newFolder();
    warnings = (await runCli(["api", zoo, "--out", out, "--from-cluster", "--kubeconfig", cluster.kubeconfig])).stderr;
    ({ Wolf } = await import(join(out, "zoo.example.com/v1.ts")));
  });

  it("takes the plural and the subresources from discovery, and not from the markers", () => {
    expect(Wolf.plural).toBe("wolfs");
    expect(Object.keys(Wolf.subresources)).toEqual(["status"]);
  });

  it("warns once of the kinds that the cluster lacks", () => {
    expect(warnings.match(/(?<=does not serve these kinds.*: ).*/g)).toEqual([
      "apps.example.com/v1 Deployment, zoo.example.com/v1 Cub",
    ]);
  });

  it("gives kinds that work with the client, an informer and a controller", async () => {
    const { client } = await freshClient(cluster);
    const wolves: any = client.resource(Wolf);
    await wolves.create({ metadata: { name: "a" }, spec: { diet: "Fish", numbers: { small: 2 ** 32 - 1 } } });
    const informer: any = createInformer(wolves.select({ status: { asleep: true } }));
    onTestFinished(() => informer.stop());
    await informer.start();
    const { manager, problems } = managerOn(client);
    manager.controller(Wolf, { reconcile: async (_, { setStatus }: any) => void (await setStatus({ asleep: true })) });
    start(manager);
    await until(() => informer.list()[0].status?.asleep);
    expect((await wolves.list()).items).toMatchObject([{ spec: { numbers: { small: 2 ** 32 - 1 } } }]);
    expect(problems()).toEqual([]);
  });
});
