import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { pinnedRelease } from "../../src/generator/pin.js";
import { protoFacts, releaseFacts, swaggerFacts } from "../../src/generator/pipeline.js";
import { runSource } from "../support/run.js";
import { scratchFolders, snapshot } from "../support/scratch.js";
import { archive, sampleFiles, sampleSwagger, writeSampleRelease } from "./sample-release.js";

const newFolder = scratchFolders();
const release = pinnedRelease;
let upstream: string;
let requests: { url?: string; authorization?: string }[];
let interrupt: boolean;

const server = createServer(({ url, headers }, response) => {
  requests.push({ url, authorization: headers.authorization });
  const path = join(upstream, url!);
  if (!existsSync(path)) return void response.writeHead(404).end();
  const content = readFileSync(path);
  response.writeHead(200, { "content-length": content.length });
  if (interrupt) response.write(content.subarray(0, 50), () => setTimeout(() => response.destroy(), 50));
  else response.end(content);
}).listen(0, "127.0.0.1");
await once(server, "listening");
afterAll(() => void server.close());
const baseUrl = `http://127.0.0.1:${(server.address() as any).port}`;

beforeEach(() => {
  [upstream, requests, interrupt] = [writeSampleRelease(newFolder(), release), [], false];
});

const source = (from = baseUrl) => ({ release, upstream: from, cacheFolder: newFolder(), progress: () => {} });
const replace = (file: string, content: string | Buffer) => writeFileSync(join(upstream, release, file), content);

it("downloads each file once, reports progress, and replaces a damaged cache", async () => {
  const lines: string[] = [];
  const cached = { ...source(), progress: (line: string) => lines.push(line) };
  const facts = await releaseFacts(cached);
  expect(facts).toEqual(await releaseFacts(source(upstream)));
  expect(lines).toContain(`api.tar.gz: downloading ${baseUrl}/${release}/api.tar.gz`);
  expect(await releaseFacts(cached)).toEqual(facts);
  expect(requests).toHaveLength(6);
  const folder = join(cached.cacheFolder, release);
  for (const file of readdirSync(folder)) writeFileSync(join(folder, file), "damaged");
  expect(await releaseFacts(cached)).toEqual(facts);
});

it("sends a mirror's credentials but never prints them", async () => {
  rmSync(join(upstream, release, "swagger.json"));
  const error = await swaggerFacts(source(baseUrl.replace("//", "//me:s3cret@"))).catch((thrown) => thrown);
  expect(error.message).toBe(
    `could not download ${baseUrl}/${release}/swagger.json: the server answered 404 Not Found`,
  );
  expect(requests[0].authorization).toBe(`Basic ${btoa("me:s3cret")}`);
});

it("digests content, not archive bytes or JSON layout", async () => {
  const locks = async () => [(await protoFacts(source(upstream))).lock, (await swaggerFacts(source(upstream))).lock];
  const before = await locks();
  const files = sampleFiles();
  files.api["README.md"] = "changed";
  writeSampleRelease(upstream, release, files, "another-top-folder");
  const { paths, definitions } = sampleSwagger();
  replace("swagger.json", `\ufeff${JSON.stringify({ definitions, paths }, null, 2).replaceAll("\n", "\r\n")}`);
  expect(await locks()).toEqual(before);
});

it("takes a lock for another release as out of date", async () => {
  const { lock } = await protoFacts(source(), { release: "1.30.0", digests: { "api.tar.gz": "sha256:0" } });
  expect(lock.release).toBe(release);
});

it.each([
  { "top/../../outside.go": "" },
  { "/etc/outside.go": "" },
  { "top/a": "", "other/b": "" },
  { "top/a/link": { link: "../../outside" } },
  { "top/link": { link: "/etc" } },
])("refuses the archive %j", async (entries) => {
  replace("api.tar.gz", archive(entries as never));
  await expect(protoFacts(source())).rejects.toThrow(/^api.tar.gz is not a usable archive: the entry .* escapes/);
});

describe("a recipe that fails leaves the previous result whole:", () => {
  const project = newFolder();
  const recipe = (name: string, from: string) => {
    rmSync(join(project, ".cache"), { recursive: true, force: true });
    return runSource(`scripts/${name}.ts`, [], { cwd: project, env: { KUBEWIRE_UPSTREAM: from } });
  };
  const withChangedTag = () => {
    const files = sampleFiles();
    files.api["toys/v1/types.go"] = files.api["toys/v1/types.go"].replace("bounces,omitempty", "bounces");
    writeSampleRelease(upstream, release, files);
  };

  it.each([
    [
      "protos",
      "a missing archive",
      () => rmSync(join(upstream, release, "metrics.tar.gz")),
      /metrics.tar.gz: the server answered 404/,
    ],
    ["protos", "a digest mismatch", withChangedTag, /digest mismatch: api.tar.gz/],
    [
      "protos",
      "a cut-off archive",
      () => replace("api.tar.gz", archive({ "top/a": "text" }).subarray(0, -12)),
      /not a usable archive/,
    ],
    ["protos", "an interrupted download", () => (interrupt = true), /interrupted after 50 bytes/],
    [
      "swagger",
      "a digest mismatch",
      () => replace("swagger.json", '{"paths":{},"definitions":{}}'),
      /digest mismatch: swagger.json/,
    ],
    ["swagger", "a web page", () => replace("swagger.json", "<html>"), /swagger.json is not valid JSON/],
  ])("%s, on %s", async (name, _, spoil, message) => {
    if (!existsSync(join(project, name))) expect((await recipe(name, upstream)).code).toBe(0);
    const before = snapshot(join(project, name));
    spoil();
    const { code, stderr } = await recipe(name, baseUrl);
    expect(code).toBe(1);
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain("    at ");
    expect(snapshot(join(project, name))).toEqual(before);
  });
});
