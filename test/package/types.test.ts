// The installed declarations as editors and older compilers see them.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { run, succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { tsc } from "./consumer.js";
import { copyInstalledProject } from "./installed.js";

const cwd = scratchFolders(tmpdir())();
const oldest = /TypeScript (\d\.\d) or later/.exec(readFileSync("README.md", "utf8"))![1];

const program = `
import { connect } from "kubewire/client";
import { Pod, type RestartPolicy } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { Widget } from "./generated/example.com/v1.js";

const client = await connect();
export const pods = client.resource(Pod);
export const pod = await pods.get("a");
export const informer = createInformer(pods);
export const cached = informer.get("a");
export const widgets = client.resource(Widget);

pod.spec!.restartPolicy = "Newer" as string satisfies RestartPolicy;
await widgets.create({ spec: { size: 1 } });
(await widgets.get("a")).spec.colour satisfies "red" | "green";
// @ts-expect-error only the server fills in a default
({} as Widget).spec.colour satisfies string;
`;

beforeAll(async () => {
  await copyInstalledProject(cwd);
  await succeed("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", `typescript@${oldest}`], { cwd });
  await succeed(
    join(cwd, "node_modules/.bin/kubewire"),
    ["crd", resolve("docs/widget.crd.yaml"), "--out", "generated"],
    { cwd },
  );
  writeFileSync(join(cwd, "program.ts"), program);
  copyFileSync("test/types/generic.ts", join(cwd, "generic.ts"));
}, 600_000);

const strict = {
  strict: true,
  target: "es2022",
  lib: ["es2023", "dom", "dom.asynciterable"],
  declaration: true,
  outDir: "built",
};

test.each([
  ["the newest", { module: "nodenext", exactOptionalPropertyTypes: true }],
  ["the oldest", { module: "nodenext", exactOptionalPropertyTypes: true }],
  ["the oldest", { module: "esnext", moduleResolution: "node10" }],
])("%s TypeScript compiles a program with %j, and its declarations are short", async (which, options) => {
  const compilerOptions = { ...strict, ...options, types: ["node"], typeRoots: [resolve("node_modules/@types")] };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["program.ts", "generic.ts"] }));
  expect(await run(which === "the newest" ? tsc : join(cwd, "node_modules/.bin/tsc"), [], { cwd })).toMatchObject({
    code: 0,
    stdout: "",
  });
  expect(readFileSync(join(cwd, "built/program.d.ts"), "utf8").length).toBeLessThan(1000);
});

/** Editors that share a registry parse the libraries' declarations only once. */
let documents: unknown;

/** What an editor shows at the end of `text`, when it is added to the program. */
function editorAt(text: string) {
  const ts = createRequire(join(cwd, "program.ts"))("typescript");
  const [file, source] = [join(cwd, "edited.ts"), program + text];
  const read = (path: string) => (path === file ? source : ts.sys.readFile(path));
  const service = ts.createLanguageService(
    {
      ...ts.sys,
      useCaseSensitiveFileNames: () => true,
      getCompilationSettings: () => ({ strict: true, module: ts.ModuleKind.NodeNext, noErrorTruncation: true }),
      getScriptFileNames: () => [file],
      getScriptVersion: (path: string) => (path === file ? source : "1"),
      getScriptSnapshot: (path: string) => ts.ScriptSnapshot.fromString(read(path) ?? ""),
      getDefaultLibFileName: ts.getDefaultLibFilePath,
    },
    (documents ??= ts.createDocumentRegistry(true)),
  );
  return {
    hover(at = source.length - 1) {
      const { displayParts, documentation, tags = [] } = service.getQuickInfoAtPosition(file, at);
      const notes = tags.map(({ name, text }: any) => `@${name} ${ts.displayPartsToString(text)}`);
      return [ts.displayPartsToString(displayParts), ts.displayPartsToString(documentation), ...notes]
        .filter(Boolean)
        .join("\n");
    },
    completions: () => service.getCompletionsAtPosition(file, source.length).entries.map(({ name }: any) => name),
  };
}

test.each([
  ["pods", "ResourceClient<PodKind>"],
  ["pod", "Stored<PodKind>"],
  ["informer", "Informer<Stored<PodKind>, never>"],
  ["cached", "Frozen<Stored<PodKind>> | undefined"],
  ["widgets", "ResourceClient<WidgetKind>"],
])("a hover over %s is one line that names the kind", (name, type) => {
  expect(editorAt("").hover(program.indexOf(`const ${name} `) + 7)).toBe(`const ${name}: ${type}`);
});

test("an enumeration completes, and takes any string", () => {
  expect(editorAt('pod.spec!.restartPolicy = "').completions().sort()).toEqual(["Always", "Never", "OnFailure"]);
});

test.each([
  ["pod.spec!.containers[0].ports![0].protocol", /@default "TCP"/],
  ["pod.spec!.resourceClaims", /DynamicResourceAllocation/],
  ["pod.spec!.serviceAccount", /@deprecated/],
  ['import { Ingress } from "kubewire/extensions/v1beta1"; Ingress', /@deprecated .*1\.22.*networking\.k8s\.io\/v1/],
])("a hover over %s states upstream's facts", (text, fact) => expect(editorAt(text).hover()).toMatch(fact));
