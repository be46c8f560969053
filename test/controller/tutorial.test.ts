import { readFileSync, writeFileSync } from "node:fs";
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
  // Without the project's `paths`, "kubewire" is the built package, as it is for a reader, and tsx need not compile it.
  writeFileSync(join(cwd, "tsconfig.json"), "{}");
});

test("the tutorial shows the files that init writes", () => {
  expect(samples.map(({ name }) => name)).toEqual([
    "site.ts",
    "operator.ts",
    "operator.test.ts",
    "main.ts",
    "manifests.ts",
  ]);
  for (const { name, code } of samples)
    expect(code).toBe(`// ${name}\n${readFileSync(`examples/starter/${name}`, "utf8")}`);
});

test.runIf(has("cluster"))("the tutorial's tests pass", { timeout: 150_000 }, async () => {
  const result = await tsx(["--test", "operator.test.ts"], { KUBEBUILDER_ASSETS: dirname(tools.apiServer()!) });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/ pass 2\n/) });
});

test("the tutorial's program prints its manifests without a kubeconfig", async () => {
  const { stdout, stderr } = await tsx(["manifests.ts"], { KUBECONFIG: "missing" });
  expect(
    parseYaml(stdout).map(({ kind }: any) => kind),
    stderr,
  ).toEqual([
    "Namespace",
    "CustomResourceDefinition",
    "ServiceAccount",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "Deployment",
    "ValidatingWebhookConfiguration",
  ]);
});
