import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { validate } from "kubewire/schema";
import { schemas as pinned } from "kubewire/schemas";
import { extract } from "tar";
import { beforeAll, describe, expect, it } from "vitest";
import { catalogOf } from "../../src/definitions/catalog.js";
import { objectsUnder } from "../crd/support.js";
import { expectToCompile } from "../generator/compile.js";
import { runCli } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { expectNewerFieldToSurvive } from "../support/skew.js";

// Runs every release in the KUBEWIRE_UPSTREAM folder against the fixtures in its own archives.

const upstream = process.env.KUBEWIRE_UPSTREAM;
if (!upstream) throw new Error("set KUBEWIRE_UPSTREAM to a folder of releases; see CONTRIBUTING.md");
const newFolder = scratchFolders();

describe.each(readdirSync(upstream))("Kubernetes %s", (release) => {
  const out = newFolder();
  beforeAll(async () => {
    const { code, stderr } = await runCli(["generate", "--kubernetes", release, "--out", out]);
    if (code !== 0) throw new Error(stderr);
  });

  it("compiles under strict, with descriptions", async () => {
    expect(readFileSync(join(out, "apps/v1.ts"), "utf8")).toMatch(/\*\/\nexport type Deployment =/);
    await expectToCompile(out);
  });

  it("decodes its fixtures to their JSON and encodes them to their bytes", async () => {
    const folder = newFolder();
    for (const repository of ["api", "apiextensions-apiserver"]) {
      await extract({
        file: join(upstream, release, `${repository}.tar.gz`),
        cwd: folder,
        filter: (path) => path.includes("testdata/HEAD/"),
      });
    }
    const stems = (readdirSync(folder, { recursive: true }) as string[])
      .filter((path) => path.endsWith(".pb"))
      .map((path) => join(folder, path.slice(0, -3)));
    const scheme = await import(join(out, "scheme.ts"));
    for (const stem of stems) {
      const [bytes, expected] = [readFileSync(`${stem}.pb`), JSON.parse(readFileSync(`${stem}.json`, "utf8"))];
      const codec = stem.endsWith(".WatchEvent") ? scheme.findKind("v1", "WatchEvent") : scheme;
      assert.deepEqual(codec.fromProtobuf(bytes), expected);
      expect(bytes.equals(codec.toProtobuf(expected)), stem).toBe(true);
    }
    expect(stems.length).toBeGreaterThan(150);
    console.log(`${release}: ${stems.length} fixtures`);
  });

  it("has schemas that take each kind that it serves, as do the package's own", async () => {
    const [scheme, { schemas }] = await Promise.all(["scheme.ts", "schemas.ts"].map((name) => import(join(out, name))));
    const stored = Object.entries(catalogOf(schemas).kinds).filter(([, { scope }]) => scope);
    for (const [name] of stored) {
      const kind = scheme.findKind(...name.split(" "));
      for (const options of [{ schemas }, ...(catalogOf(pinned).kinds[name] ? [{ kubernetes: release }] : [])])
        expect.soft(validate(kind, {}, options).issues.filter(({ code }) => code === "version")).toEqual([]);
    }
    expect(stored.length).toBeGreaterThan(50);
    const refused = objectsUnder("test/schema/manifests.yaml").flatMap(
      (each) => validate(each, each, { schemas }).issues,
    );
    expect(refused).toEqual([]);
    const pod = { metadata: { name: "a" }, spec: { containers: [{ name: "a", image: "a" }], restartPolicy: "never" } };
    expect(validate(scheme.findKind("v1", "Pod"), pod, { schemas }).issues).toMatchObject([{ code: "enum" }]);
  });

  it.runIf(release.startsWith("1.33."))("keeps a field of the 1.34 server", async () => {
    await expectNewerFieldToSurvive((await import(join(out, "core/v1.ts"))).Pod);
  });
});
