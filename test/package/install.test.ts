import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { beforeAll, describe, expect, it } from "vitest";
import { writeSampleRelease } from "../generator/sample-release.js";
import { bundleForBrowser, gzippedKilobytes } from "../support/bundle.js";
import { succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { commitWorkingTree, installInto, tsc } from "./consumer.js";
import { copyInstalledProject } from "./installed.js";

const newFolder = scratchFolders(tmpdir());
const [fromTarball, fromGit] = [newFolder(), newFolder()];
let tarball: string;

beforeAll(async () => {
  const gitUrl = await commitWorkingTree(newFolder());
  [tarball] = await Promise.all([copyInstalledProject(fromTarball), installInto(fromGit, gitUrl)]);
}, 600_000);

const program = `
import { addQuantities, clone, DecodeError } from "kubewire";
import { Deployment } from "kubewire/apps/v1";
import { connect } from "kubewire/client";
import { createInformer } from "kubewire/informer";
import { validate } from "kubewire/schema";
import { fromProtobuf } from "kubewire/scheme";
import * as webhook from "kubewire/webhook";
import { Ball } from "./generated/toys/v1.js";
import { Wolf } from "./zoo/zoo.example.com/v1.js";

const deployment: Deployment = { spec: { replicas: 0, selector: {}, template: {} } };
const bytes = Deployment.toProtobuf(clone(deployment));
const object = fromProtobuf(bytes);
const plural: "deployments" = Deployment.plural;
// @ts-expect-error replicas is a number
export const wrong: Deployment = { spec: { replicas: "0", selector: {}, template: {} } };
let isOurError = false;
try {
  Ball.fromProtobuf(bytes);
} catch (error) {
  isOurError = error instanceof DecodeError;
}
console.log(JSON.stringify({
  plural,
  replicas: Deployment.is(object) && object.spec?.replicas,
  colour: Ball.fromProtobuf(Ball.toProtobuf({ colour: "red", layers: null })).colour,
  wolf: Wolf.fromProtobuf(Wolf.toProtobuf({ metadata: { name: "a" }, spec: {} })).metadata?.name,
  sum: addQuantities("1Gi", "512Mi"),
  isOurError,
  loaded: [connect, createInformer, validate, webhook].every(Boolean),
}));
`;

describe.each([
  ["the tarball", fromTarball],
  ["a git URL", fromGit],
])("installed from %s", (_, cwd) => {
  const kubewire = (args: string[], options = {}) =>
    succeed(join(cwd, "node_modules/.bin/kubewire"), args, { cwd, ...options });

  it("type-checks and runs a program that uses the bindings and the CLI's output", async () => {
    await kubewire(["generate", "--kubernetes", "1.33.1", "--out", "generated"], {
      env: { KUBEWIRE_UPSTREAM: writeSampleRelease(newFolder(), "1.33.1") },
    });
    await kubewire(["api", resolve("test/generator/zoo"), "--out", "zoo"]);
    writeFileSync(join(cwd, "program.ts"), program);
    await succeed(tsc, [], { cwd });
    const { stdout } = await succeed(process.execPath, ["program.js"], { cwd });
    expect(JSON.parse(stdout)).toEqual({
      plural: "deployments",
      replicas: 0,
      colour: "red",
      wolf: "a",
      sum: "1536Mi",
      isOurError: true,
      loaded: true,
    });
  });

  it("encodes and decodes on the command line", async () => {
    const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    const { bytes } = await kubewire(["encode"], { input: manifest });
    expect((await kubewire(["decode"], { input: bytes })).stdout).toBe(manifest);
  });

  it("can be required", async () => {
    const entries = ["", "/core/v1", "/scheme", "/client", "/informer", "/webhook", "/schema"];
    const script = `${entries.map((entry) => `require("kubewire${entry}");`).join("")} require("kubewire/core/v1").Pod.plural`;
    expect((await succeed(process.execPath, ["--input-type=commonjs", "-p", script], { cwd })).stdout).toBe("pods\n");
  });
});

describe("the package", () => {
  it("is clean under publint and arethetypeswrong", async () => {
    await succeed(resolve("node_modules/.bin/publint"), ["run", tarball, "--strict"]);
    const wildcardSamples = ["./core/v1", "./scheme"];
    const { stdout } = await succeed(resolve("node_modules/.bin/attw"), [
      tarball,
      "--profile",
      "esm-only",
      // The descriptor set is data, and has no types.
      "--exclude-entrypoints",
      "./kubernetes.binpb",
      "--include-entrypoints",
      ...wildcardSamples,
    ]);
    expect(stdout).toContain("kubewire/core/v1");
  }, 280_000);

  it("installs in under 30 MB", () => {
    const modules = join(fromTarball, "node_modules");
    const sizes = (readdirSync(modules, { recursive: true }) as string[])
      .map((path) => statSync(join(modules, path)))
      .filter((stats) => stats.isFile());
    expect(sizes.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(30e6);
  });

  it("loads no third-party code and no Node built-in for the bindings", async () => {
    const { metafile } = await build({
      stdin: {
        contents: 'export * from "kubewire"; export * as scheme from "kubewire/scheme";',
        resolveDir: fromTarball,
      },
      bundle: true,
      write: false,
      metafile: true,
      platform: "neutral",
    });
    const files = Object.keys(metafile.inputs).filter((path) => path !== "<stdin>");
    expect(files.length).toBeGreaterThan(69);
    expect(files.filter((path) => !path.includes("node_modules/kubewire/dist/"))).toEqual([]);
  });

  it.each([
    ["Pod", 24],
    ["ConfigMap", 11],
  ])("bundles %s with both codecs in %d kB", async (kind, budget) => {
    expect(
      gzippedKilobytes(await bundleForBrowser(`export { ${kind} } from "kubewire/core/v1";`, fromTarball)),
    ).toBeLessThanOrEqual(budget);
  });

  it("bundles a message that is not a kind without the rest of its group", async () => {
    const program = 'export { Toleration } from "kubewire/core/v1.messages";';
    const bundle = await bundleForBrowser(program, fromTarball);
    expect(bundle).toContain("tolerationSeconds");
    expect(bundle).not.toContain("nodeName");
  });

  it("exports the descriptor set", () => {
    const path = createRequire(join(fromTarball, "index.js")).resolve("kubewire/kubernetes.binpb");
    expect(readFileSync(path).equals(readFileSync("out/kubernetes.binpb"))).toBe(true);
  });

  it("bundles to nothing when nothing is used", async () => {
    const program =
      'import { Pod } from "kubewire/core/v1"; import { clone } from "kubewire"; import { kinds } from "kubewire/scheme";';
    expect(await bundleForBrowser(program, fromTarball)).toBe("");
  });
});
