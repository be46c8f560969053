import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { connect as connectTls } from "node:tls";
import { build } from "esbuild";
import { chromium, type Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startNode } from "../support/node.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { createNamespace, listen } from "./support.js";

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

describe.runIf(has("cluster", "chromium"))("in a browser, behind a proxy", () => {
  let cluster: SharedCluster;
  let namespace: string;
  let browser: Browser;
  beforeAll(async () => {
    cluster = await sharedCluster();
    namespace = await createNamespace(cluster);
    browser = await chromium.launch({ executablePath: tools.chromium() });
  });
  afterAll(() => browser?.close());

  /** Runs the body of an async function in a page. `/cluster` adds the administrator's token, and `/bare` adds none. */
  async function inPage(program: string) {
    const { outputFiles } = await bundle(`
      import { connect } from "kubewire/client";
      import { ConfigMap, Pod } from "kubewire/core/v1";
      globalThis.run = async () => { ${program} };`);
    const ca = readFileSync(cluster.caFile);
    const forward = ({ url, headers }: IncomingMessage) => ({
      path: url!.replace(/^\/\w+/, ""),
      headers: {
        ...headers,
        host: `127.0.0.1:${cluster.port}`,
        ...(url!.startsWith("/cluster/") && { authorization: `Bearer ${cluster.token}` }),
      },
    });
    const origin = createServer((request, reply) => {
      if (request.url === "/main.js")
        return reply.setHeader("content-type", "text/javascript").end(outputFiles[0].text);
      if (!/^\/(cluster|bare)\//.test(request.url!))
        return reply.setHeader("content-type", "text/html").end('<script type="module" src="/main.js"></script>');
      const forwarded = httpsRequest(cluster.url, { ...forward(request), method: request.method, ca }, (answer) =>
        pipeline(answer, reply.writeHead(answer.statusCode!, answer.headers), () => {}),
      );
      request.pipe(forwarded.on("error", () => reply.destroy()));
    }).on("upgrade", (request, socket) => {
      const { path, headers } = forward(request);
      const far = connectTls({ host: "127.0.0.1", port: cluster.port, ca });
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      far.write(`GET ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
      pipeline(socket, far, socket, () => {});
    });
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(`http://127.0.0.1:${await listen(origin)}`);
    return page.evaluate("run()");
  }

  test("writes, watches and applies", async () => {
    const seen = await inPage(`
      const client = await connect({ server: "/cluster", namespace: "${namespace}" });
      const maps = client.resource(ConfigMap);
      await maps.create({ metadata: { name: "a" }, data: { text: "żółw" } });
      const seen = [];
      for await (const { type, object } of maps.watch()) {
        if (seen.push(type + " " + object.data.text) === 2) return seen;
        await client.applyManifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {text: b}}", { fieldManager: "me" });
      }`);
    expect(seen).toEqual(["ADDED żółw", "ADDED b"]);
  });

  test.runIf(has("goPrograms"))("runs commands and attaches, and is told why it may not", async () => {
    onTestFinished((await startNode(cluster, "box", namespace)).stop);
    const results = await inPage(`
      const podsAs = async (options) => (await connect({ server: "/bare", namespace: "${namespace}", ...options })).resource(Pod);
      const pods = await podsAs({ server: "/cluster" });
      const why = (work) => work.then(() => "worked", (error) => error.message);
      const shell = await pods.exec("box", ["sh"], { stdin: true, tty: true });
      shell.resize({ columns: 99, rows: 33 });
      await shell.stdin.getWriter().write("until stty size | grep 99; do sleep 0.05; done; exit 5\\n");
      const main = await pods.attach("box", { stdin: true });
      await new Blob(["żółw"]).stream().pipeTo(main.stdin);
      const left = await pods.exec("box", ["cat"], { stdin: true });
      left.close();
      return [
        await pods.run("box", ["wc", "-c"], { input: "x".repeat(5_000_000) }),
        [await new Response(shell.stdout).text(), await shell.exited],
        await new Response(main.stdout).text(),
        await why(left.exited),
        await why((await podsAs({ token: "${cluster.token}" })).run("box", ["true"])),
        await why((await podsAs({ token: "nobody-token" })).run("box", ["true"])),
        await why(pods.run("absent", ["true"])),
        await why((await podsAs({ server: "/cluster", impersonate: { user: "a" } })).run("box", ["true"])),
        await why(pods.portForward("box", 80)),
      ];`);
    expect(results).toEqual([
      { exitCode: 0, stdout: "5000000\n", stderr: "" },
      [expect.stringContaining("33 99"), 5],
      "żółw",
      expect.stringContaining("closed by the program"),
      "worked",
      expect.stringContaining('User "nobody" cannot'),
      expect.stringContaining('pods "absent" not found'),
      expect.stringContaining("no impersonation"),
      "portForward needs Node",
    ]);
  });
});
