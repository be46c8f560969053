import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pinnedRelease } from "../../src/generator/pin.js";
import { serve } from "../client/support.js";
import { archive, sampleSwagger } from "../generator/sample-release.js";
import { runSource } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";

const newFolder = scratchFolders();

/** An empty project, and a loopback server with a release's files. */
async function setUp() {
  const [project, mirror] = [newFolder(), newFolder()];
  const publish = (file: string, content: string | Buffer) => writeFileSync(join(mirror, pinnedRelease, file), content);
  mkdirSync(join(mirror, pinnedRelease));
  publish("swagger.json", JSON.stringify(sampleSwagger()));
  publish("api.tar.gz", archive({ "top/testdata/HEAD/a.pb": "k8s\0é", "top/testdata/v1.0.0/old.pb": "" }));
  publish("apiextensions-apiserver.tar.gz", archive({ "top/pkg/apis/testdata/HEAD/b.json": "{}" }));
  const url = await serve((request, reply) =>
    readFile(join(mirror, request.url!)).then(
      (content) => reply.end(content),
      () => reply.writeHead(404).end(),
    ),
  );
  function getFixtures() {
    rmSync(join(project, ".cache/upstream"), { recursive: true, force: true });
    return runSource("scripts/fixtures.ts", [], { cwd: project, env: { KUBEWIRE_UPSTREAM: url } });
  }
  return { project, publish, getFixtures, result: join(project, ".cache/reference/upstream", pinnedRelease) };
}

test("the recipe gets the current fixtures of both repositories, and swagger.json", async () => {
  const { getFixtures, result } = await setUp();
  expect(await getFixtures()).toMatchObject({ code: 0 });
  expect(snapshot(join(result, "fixtures"))).toEqual({ "a.pb": "k8s\0é", "b.json": "{}" });
  expect(JSON.parse(readFileSync(join(result, "swagger.json"), "utf8"))).toEqual(sampleSwagger());
});

test("an archive without fixtures is an error, and leaves the previous result whole", async () => {
  const { publish, getFixtures, result } = await setUp();
  await getFixtures();
  const before = snapshot(result);
  publish("apiextensions-apiserver.tar.gz", archive({ "top/README.md": "" }));
  expect(await getFixtures()).toMatchObject({ code: 1, stderr: expect.stringContaining("holds no fixtures") });
  expect(snapshot(result)).toEqual(before);
});

test("swagger.json must match the lock", async () => {
  const { project, getFixtures } = await setUp();
  mkdirSync(join(project, "swagger"));
  writeFileSync(join(project, "swagger/lock.json"), readFileSync("swagger/lock.json"));
  expect(await getFixtures()).toMatchObject({ code: 1, stderr: expect.stringContaining("digest mismatch") });
});
