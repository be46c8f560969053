import { appendFileSync, copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { describe, expect, it } from "vitest";
import { pinnedRelease } from "../../src/generator/pin.js";
import { sampleSwagger, writeSampleRelease } from "../generator/sample-release.js";
import { runCli, runSource } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";

const newFolder = scratchFolders();
const upstream = writeSampleRelease(newFolder(), "1.33.1");
const generate = (out: string, args: string[] = [], from = upstream) =>
  runCli(["generate", "--kubernetes", "v1.33.1", "--out", out, ...args], { env: { KUBEWIRE_UPSTREAM: from } });

describe.concurrent("kubewire generate", () => {
  it("writes working modules that import only the runtime and each other", async () => {
    const out = newFolder();
    expect((await generate(out)).code).toBe(0);
    const imports = Object.values(snapshot(out)).flatMap((text) =>
      [...text.matchAll(/ from "([^.].*)";$/gm)].map((match) => match[1]),
    );
    expect(new Set(imports)).toEqual(new Set(["kubewire/runtime"]));
    const scheme = await import(join(out, "scheme.ts"));
    const ball = { apiVersion: "toys.k8s.io/v1", kind: "Ball", metadata: {}, bounces: 0, colour: "", layers: null };
    expect(scheme.fromProtobuf(scheme.toProtobuf(ball))).toStrictEqual(ball);
  });

  it.each(["toys", "toys.k8s.io", "toys/v1,meta"])("limits the output to %s and what it needs", async (group) => {
    const out = newFolder();
    await generate(out, ["--groups", group, "--import-extension", "ts"]);
    expect(Object.keys(snapshot(out)).filter((path) => path.endsWith("v1.ts"))).toEqual(["meta/v1.ts", "toys/v1.ts"]);
    expect(readFileSync(join(out, "toys/v1.ts"), "utf8")).toContain('from "./v1.wire.ts"');
  });

  it("writes a descriptor set, which replaces another release's and never a user's file", async () => {
    const out = newFolder();
    const path = join(out, "kubernetes.binpb");
    writeFileSync(path, "mine");
    expect((await generate(out)).stderr).toContain("kubernetes.binpb is in the way");
    expect(readFileSync(path, "utf8")).toBe("mine");
    copyFileSync("out/kubernetes.binpb", path);
    expect((await generate(out)).code).toBe(0);
    const { file } = fromBinary(FileDescriptorSetSchema, readFileSync(path));
    expect(file.map(({ name }) => name)).toContain("k8s.io/api/toys/v1/generated.proto");
  });

  it("--check fails on missing or changed output, and writes nothing", async () => {
    const out = join(newFolder(), "bindings");
    expect((await generate(out, ["--check"])).code).toBe(1);
    expect(existsSync(out)).toBe(false);
    await generate(out);
    expect((await generate(out, ["--check"])).code).toBe(0);
    appendFileSync(join(out, "toys/v1.ts"), "// edited\n");
    const before = snapshot(out);
    expect(await generate(out, ["--check"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("\n  toys/v1.ts\n"),
    });
    expect(snapshot(out)).toEqual(before);
  });

  it("leaves the earlier output whole when it fails", async () => {
    const [out, incomplete] = [newFolder(), writeSampleRelease(newFolder(), "1.33.1")];
    await generate(out);
    const before = snapshot(out);
    rmSync(join(incomplete, "1.33.1/swagger.json"));
    expect(await generate(out, [], incomplete)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("swagger.json is missing"),
    });
    expect(snapshot(out)).toEqual(before);
  });

  it("takes a release that no longer needs a correction, which only our own recipe refuses", async () => {
    const fixed = writeSampleRelease(newFolder(), pinnedRelease);
    const withoutCbor = JSON.stringify(sampleSwagger()).replaceAll('"application/cbor",', "");
    writeFileSync(join(fixed, pinnedRelease, "swagger.json"), withoutCbor);
    expect((await generate(newFolder(), ["--kubernetes", pinnedRelease], fixed)).code).toBe(0);
    const recipe = await runSource("scripts/swagger.ts", [], { cwd: newFolder(), env: { KUBEWIRE_UPSTREAM: fixed } });
    expect(recipe).toMatchObject({ code: 1, stderr: expect.stringContaining("does not need cbor-is-not-served") });
  });

  it.each([
    [["--kubernetes", "1.33"], "is not a Kubernetes release"],
    [["--kubernetes", "../1.33.1"], "is not a Kubernetes release"],
    [["--kubernetes", "1.29.0"], "the oldest is 1.30"],
    [["--groups", "games"], 'has no group "games"'],
  ])("refuses %j", async (args, message) => {
    expect(await generate(newFolder(), args)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });

  it("has --help and --version", async () => {
    expect((await runCli(["generate", "--help"])).stdout).toContain("--kubernetes <release>");
    expect((await runCli(["--version"])).stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
  });
});
