import { writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseYaml } from "kubewire/yaml";
import { beforeAll, expect, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { samplesOf } from "../package/samples.js";
import { has } from "../support/requirements.js";
import { run } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";

const cwd = scratchFolders()();
const samples = samplesOf("docs/tutorial.md");
const tsx = (args: string[], env: Record<string, string>) => run(resolve("node_modules/.bin/tsx"), args, { cwd, env });

beforeAll(() => {
  for (const { name, code } of samples) writeFileSync(join(cwd, name), code);
  const tsconfig = { extends: resolve("tsconfig.json"), include: [".", resolve("src"), resolve("out")] };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify(tsconfig));
});

test("the tutorial's operator has under 50 lines", () => {
  expect(samples.map(({ name }) => name)).toEqual(["operator.ts", "operator.test.ts", "main.ts"]);
  expect((samples[0].code + samples[2].code).split("\n").length).toBeLessThan(50);
});

test.runIf(has("cluster"))("the tutorial's test passes", { timeout: 150_000 }, async () => {
  const result = await tsx(["--test", "operator.test.ts"], { KUBEBUILDER_ASSETS: dirname(tools.apiServer()!) });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/ pass 1\n/) });
});

test("the tutorial's program prints its manifests", async () => {
  const clusters = [{ name: "a", cluster: { server: "https://127.0.0.1" } }];
  const kubeconfig = { "current-context": "a", clusters, contexts: [{ name: "a", context: { cluster: "a" } }] };
  writeFileSync(join(cwd, "kubeconfig"), JSON.stringify(kubeconfig));
  const { stdout, stderr } = await tsx(["main.ts", "manifests"], { KUBECONFIG: "kubeconfig" });
  expect(
    parseYaml(stdout).map(({ kind }: any) => kind),
    stderr,
  ).toEqual(["CustomResourceDefinition", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]);
});
