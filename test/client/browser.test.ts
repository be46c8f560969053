import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { request as httpsRequest } from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { serve } from "./support.js";

/** Bundles a program against the package's own `exports`, pointed at the sources. */
async function bundle(contents: string) {
  const folder = mkdtempSync(join(tmpdir(), "kubewire-browser-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const installed = join(folder, "node_modules/kubewire");
  mkdirSync(installed, { recursive: true });
  writeFileSync(join(installed, "package.json"), readFileSync("package.json", "utf8").replace(/\.js"/g, '.ts"'));
  symlinkSync(resolve("."), join(installed, "dist"));
  const stdin = { contents, resolveDir: folder };
  return build({ stdin, bundle: true, platform: "browser", format: "esm", write: false, metafile: true });
}

test("bundles for a browser without Node's modules or undici", async () => {
  const { metafile } = await bundle('export * from "kubewire/client"');
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContain("src/client/browser.ts");
  expect(inputs.filter((path) => /undici|client\/node\//.test(path))).toEqual([]);
  expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports)).toEqual([]);
});

test.runIf(has("cluster", "chromium"))("works in a browser, behind a proxy", async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const { outputFiles } = await bundle(`
    import { connect } from "kubewire/client";
    import { ConfigMap } from "kubewire/core/v1";
    globalThis.run = async () => {
      const client = await connect({ server: "/cluster" });
      const maps = client.resource(ConfigMap);
      await maps.create({ metadata: { name: "a" }, data: { text: "żółw" } });
      const seen = [];
      for await (const { type, object } of maps.watch()) {
        if (seen.push(type + " " + object.data.text) === 2) return seen;
        await client.applyManifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {text: b}}", { fieldManager: "me" });
      }
    };`);
  const origin = await serve((request, reply) => {
    if (request.url === "/main.js") return reply.setHeader("content-type", "text/javascript").end(outputFiles[0].text);
    if (!request.url!.startsWith("/cluster/"))
      return reply.setHeader("content-type", "text/html").end('<script type="module" src="/main.js"></script>');
    const headers = { ...request.headers, host: `127.0.0.1:${cluster.port}`, authorization: `Bearer ${cluster.token}` };
    const settings = { method: request.method, headers, ca: readFileSync(cluster.caFile) };
    const forwarded = httpsRequest(cluster.url + request.url!.slice("/cluster".length), settings, (answer) =>
      pipeline(answer, reply.writeHead(answer.statusCode!, answer.headers), () => {}),
    );
    request.pipe(forwarded.on("error", () => reply.destroy()));
  });
  const browser = await chromium.launch({ executablePath: tools.chromium() });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(origin);
  expect(await page.evaluate("run()")).toEqual(["ADDED żółw", "ADDED b"]);
});
