import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { ConfigMap } from "kubewire/core/v1";
import { chromium } from "playwright-core";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { tools } from "../../scripts/tools.js";
import { pinnedRelease } from "../../src/generator/pin.js";
import { bundleForBrowser } from "../support/bundle.js";
import { has } from "../support/requirements.js";
import { succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { readShared, sharedPath } from "../support/shared.js";
import { copyInstalledProject } from "./installed.js";

const newFolder = scratchFolders(tmpdir());

describe.runIf(has("upstream"))("the installed codecs on upstream's fixtures", () => {
  const cwd = newFolder();
  let expected: object;

  beforeAll(async () => {
    await copyInstalledProject(cwd);
    const fixtures = sharedPath(`upstream/${pinnedRelease}/fixtures`);
    const files = readdirSync(fixtures).filter((file) => !/WatchEvent|\.yaml$/.test(file));
    for (const file of files) copyFileSync(join(fixtures, file), join(cwd, file));
    // Without the captured stream, the runtimes decode an empty one.
    writeFileSync(join(cwd, "watch.pb"), has("shared") ? readShared("captured/watch-streaming-list.pb") : "");
    copyFileSync("test/package/in-any-runtime.js", join(cwd, "check.js"));
    // The fixtures have no long or non-ASCII text, which is where runtimes differ.
    const text = {
      metadata: {},
      data: { a: "\ufeffé😀".repeat(3000) },
      binaryData: { b: Buffer.alloc(10_000, "\xff\0a", "latin1").toString("base64") },
    };
    writeFileSync(join(cwd, "text.pb"), ConfigMap.toProtobuf(text));
    writeFileSync(join(cwd, "text.json"), ConfigMap.toJson(text));
    const names = ["text", ...files.filter((file) => file.endsWith(".pb")).map((file) => file.slice(0, -3))];
    writeFileSync(join(cwd, "names.json"), JSON.stringify(names));
    writeFileSync(
      join(cwd, "main.js"),
      'import { readFile } from "node:fs/promises"; import { check } from "./check.js"; console.log(JSON.stringify(await check(readFile)));',
    );
    expect(names).toHaveLength(189);
    expected = { passed: names, lastEvent: has("shared") ? "BOOKMARK" : undefined };
  }, 600_000);

  it.runIf(has("denoAndBun")).each([
    ["deno", ["run", "--allow-read", "--no-remote", "main.js"]],
    ["bun", ["--no-install", "main.js"]],
  ] as const)("pass in %s", async (runtime, args) => {
    const { stdout } = await succeed(tools[runtime]()!, [...args], {
      cwd,
      env: { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" },
    });
    expect(JSON.parse(stdout)).toEqual(expected);
  });

  it.runIf(has("chromium"))(
    "pass in Chromium under a policy that forbids eval",
    async () => {
      const page = `
      import { check } from "./check.js";
      let canEval = true;
      try { new Function(""); } catch { canEval = false; }
      check(async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer()))
        .catch((error) => ({ error: error.stack }))
        .then((result) => document.body.append(Object.assign(document.createElement("pre"), { textContent: JSON.stringify({ ...result, canEval }) })));`;
      writeFileSync(join(cwd, "page.js"), await bundleForBrowser(page, cwd));
      const server = createServer(({ url }, response) => {
        const isScript = url === "/page.js";
        response.writeHead(200, {
          "content-security-policy": "default-src 'self'",
          "content-type": isScript ? "text/javascript" : "text/html",
        });
        response.end(
          /\.(js|json|pb)$/.test(url!)
            ? readFileSync(join(cwd, basename(url!)))
            : '<body><script type="module" src="page.js"></script>',
        );
      }).listen(0, "127.0.0.1");
      await once(server, "listening");
      onTestFinished(() => void server.close());
      const browser = await chromium.launch({
        executablePath: tools.chromium(),
        args: ["--disable-gpu", "--disable-quic"],
      });
      onTestFinished(() => browser.close());
      const tab = await browser.newPage();
      await tab.goto(`http://127.0.0.1:${(server.address() as any).port}/`);
      expect(JSON.parse((await tab.textContent("pre"))!)).toEqual({ ...expected, canEval: false });
    },
    120_000,
  );
});
