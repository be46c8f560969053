import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { kubewire, withFiles } from "../crd/support.js";
import { check, checkFolder, manifest, scratch } from "./command.js";

const configMap = manifest("v1", "ConfigMap");
const service = (port: string, name = "a") => manifest("v1", "Service", `spec:\n  ports:\n    - port: ${port}\n`, name);
const namespace = manifest("v1", "Namespace", "", "_");
const flux = (spec = "{}") => manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `spec: ${spec}\n`);

/** The errors in a folder that also has one valid object. */
const errorsIn = async (files: Record<string, string>) =>
  (await check({ "fine.yaml": configMap, ...files }, "/")).lines.filter((line) => line.includes(": error: "));

describe("templates", () => {
  const template = `${service("99999")}---\n${configMap}data:\n  token: {{TOKEN}}\n`;

  test.each(["app.yaml", "templates/app.yaml"])(
    "%s outside a chart is reported, with its other documents",
    async (name) => {
      expect(await errorsIn({ [name]: template })).toEqual([
        `${name}:14: error: this is an unrendered template; fill in the "{{ }}", or put the value in quotes`,
        `${name}:7: error: Service/a: spec.ports[0].port: must be <= 65535`,
      ]);
    },
  );

  test("a chart's are passed over, whether or not they parse, and its plain manifests are checked", async () => {
    const chart = {
      "Chart.yaml": "apiVersion: v2\nname: shop\n",
      "templates/a.yaml": template,
      "templates/web/b.yaml": service("80", '"{{ .Release.Name }}"'),
      "templates/c.yaml": service("0"),
    };
    expect((await check(chart, "/templates")).lines).toEqual([expect.stringMatching(/^templates\/c.yaml:7: error/)]);
  });
});

test("--show-passed-over lists each file and document, and says why", async () => {
  const files = {
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
    "chart/templates/a.yaml": "{{- end }}\n",
    "empty.yaml": "",
    "kustomization.yaml": "patches: [{ path: scale.yaml }]\n",
    "local.yaml": `${manifest("v1", "ConfigMap", "  annotations: { config.kubernetes.io/local-config: 'true' }", "_")}`,
    "mixed.yaml": `${configMap}---\nnote: 1\n`,
    "old-patch.yaml": service("0"),
    "scale.yaml": service("0"),
    "tsconfig.json": "{ ] }",
  };
  expect(await check(files, "/", "--show-passed-over")).toEqual({
    code: 0,
    lines: [
      "chart/Chart.yaml:1: passed-over: expected an object with apiVersion and kind",
      "chart/templates/a.yaml: passed-over: it is a Helm chart's template",
      "empty.yaml: passed-over: it is empty",
      "kustomization.yaml: passed-over: it is a kustomization",
      "local.yaml:1: passed-over: it is marked as local-config, which kustomize leaves out",
      "mixed.yaml:6: passed-over: expected an object with apiVersion and kind",
      'old-patch.yaml: passed-over: it has the word "patch" in its path, and no kustomization lists it under resources',
      "scale.yaml: passed-over: a kustomization uses it as a patch",
      "tsconfig.json: passed-over: it does not parse, and has no apiVersion or kind",
    ],
    summary: "1 object checked: 0 errors, 0 warnings; 8 other files passed over",
  });
});

describe("SOPS", () => {
  const secret = (key: string) => manifest("v1", "Secret", `data:\n  ${key}: ENC[AES256_GCM,data:AA==,type:str]\n`);
  const sops = "sops:\n  mac: ENC[AES256_GCM,data:AA==,type:str]\n";

  test("an encrypted Secret passes, even with --strict", async () => {
    expect(await check({ "a.yaml": secret("k") + sops }, "/a.yaml", "--strict")).toMatchObject({ code: 0, lines: [] });
  });

  test("so does a file in which the kind is encrypted too", async () => {
    const cipher = "ENC[AES256_GCM,data:AA==,type:str]";
    expect(await errorsIn({ "a.yaml": manifest(cipher, cipher, sops) })).toEqual([]);
  });

  test("what is not encrypted is still checked", async () => {
    expect(await errorsIn({ "a.yaml": secret("bad key") + sops })).toEqual([expect.stringContaining("the key must")]);
  });

  test("ciphertext that SOPS could not decrypt is an error", async () => {
    expect(await errorsIn({ "a.yaml": secret("k") })).toEqual([expect.stringContaining("must be base64")]);
  });
});

describe("variables", () => {
  const claim =
    "spec:\n  accessModes:\n    - ${MODE:=ReadWriteOnce}\n  resources:\n    requests:\n      storage: ${SIZE}\n";

  test.each([
    service("80", "${APP:=shop}"),
    service("${PORT}", "${APP}-web"),
    service("${PORT:=80}", "${NAME:-${APP}}"),
    `${service("80")}      targetPort: \${PORT:=80}\n`,
    manifest("v1", "PersistentVolumeClaim", claim),
    manifest("v1", "ConfigMap", "  labels:\n    ${DOMAIN}/version: ${VERSION:=1}\n"),
    manifest("apps/v1", "${CONTROLLER:=Deployment}"),
  ])("case %# passes in silence where Flux fills it in", async (text) => {
    const { lines } = await check({ "a.yaml": text, "b.yaml": configMap, "ks.yaml": flux() }, "/");
    expect(lines).toEqual([expect.stringContaining("no CRD was given")]);
  });

  test("elsewhere a variable is a warning", async () => {
    expect(await check({ "a.yaml": service("80", "${APP}") }, "/", "--strict")).toMatchObject({
      code: 0,
      lines: ["a.yaml:4: warning: Service/${APP}: metadata.name: holds a variable, so it is not checked"],
    });
  });

  test.each([
    [service("${PORT:=99999}"), "spec.ports[0].port: the variable's default must be <= 65535"],
    [service("80", "${APP:=My_Shop}"), "metadata.name: the variable's default must be at most 63"],
    [service("99999", "${APP}"), "spec.ports[0].port: must be <= 65535"],
    [service("80", "$${APP}"), "metadata.name: must be at most 63"],
    [manifest("v1", "ConfigMap", "data:\n  bad key: ${A}\n"), "the key must"],
    [
      manifest("v1", "ConfigMap", "  labels: { kustomize.toolkit.fluxcd.io/substitute: disabled }", "${A}"),
      "name: must",
    ],
  ])("case %# is still an error", async (text, message) => {
    expect(await errorsIn({ "a.yaml": text, "ks.yaml": flux() })).toEqual([expect.stringContaining(message)]);
  });
});

describe("names that kustomize replaces", () => {
  const lists = "resources: [./ns.yaml]\n";
  const rename = "{ target: { kind: Namespace }, patch: '[{ op: replace, path: /metadata/name, value: shop }]' }";

  test.each<[string, Record<string, string>]>([
    ["its own kustomization", { "app/kustomization.yaml": `${lists}namespace: shop` }],
    [
      "an overlay",
      { "app/kustomization.yaml": lists, "prod/kustomization.yaml": "resources: [../app]\nnamespace: shop" },
    ],
    ["a component's user", { "app/kustomization.yaml": `kind: Component\n${lists}` }],
    ["Flux", { "app/kustomization.yaml": lists, "ks.yaml": flux("{ path: ./app, targetNamespace: shop }") }],
    ["Flux, without a kustomization", { "ks.yaml": flux("{ path: ./app, targetNamespace: shop }") }],
    ["a JSON patch", { "app/kustomization.yaml": `${lists}patches: [${rename}]` }],
    ["a replacement", { "app/kustomization.yaml": `${lists}replacements: [{ targets: [{ select: { name: _ } }] }]` }],
    ["a prefix", { "app/ns.yaml": service("80", "-web"), "app/kustomization.yaml": `${lists}namePrefix: shop` }],
  ])("by %s", async (_, files) => expect(await errorsIn({ "app/ns.yaml": namespace, ...files })).toEqual([]));

  test.each<[string, Record<string, string>]>([
    ["no namespace is set", { "app/kustomization.yaml": lists }],
    ["the file is not listed", { "app/kustomization.yaml": "namespace: shop" }],
    ["the kustomization includes itself", { "app/kustomization.yaml": "resources: [ns.yaml, .]" }],
    ["it is no Namespace", { "app/ns.yaml": service("80", "_"), "app/kustomization.yaml": `${lists}namespace: shop` }],
    [
      "a prefix does not mend it",
      { "app/ns.yaml": service("80", "_"), "app/kustomization.yaml": `${lists}namePrefix: a` },
    ],
  ])("but not if %s", async (_, files) => {
    expect(await errorsIn({ "app/ns.yaml": namespace, ...files })).toEqual([expect.stringContaining("metadata.name")]);
  });
});

describe.skipIf(process.platform === "win32")("odd files", () => {
  test("a named pipe is passed over, by kubewire crd too", async () => {
    const at = withFiles(scratch(), { "a.yaml": configMap });
    execFileSync("mkfifo", [at("p.yaml")]);
    symlinkSync(at("p.yaml"), at("q.yaml"));
    expect((await checkFolder(at(), "/", "--show-passed-over")).lines).toEqual([
      "p.yaml: passed-over: it is a pipe, a socket or a device",
      "q.yaml: passed-over: it is a pipe, a socket or a device",
    ]);
    expect((await kubewire(["crd", at(), "--out", at("out")])).stderr).toContain("has no CustomResourceDefinition");
  });

  test("a broken link is an error that stops no other file", async () => {
    const at = withFiles(scratch(), { "c.yaml": configMap });
    symlinkSync(at("absent"), at("a.yaml"));
    symlinkSync(at("b.yaml"), at("b.yaml"));
    expect(await checkFolder(at(), "/")).toEqual({
      code: 1,
      lines: [expect.stringMatching(/^a.yaml: error: ENOENT/), expect.stringMatching(/^b.yaml: error: ELOOP/)],
      summary: "1 object checked: 2 errors, 0 warnings",
    });
  });

  test.each(["notes: old.yaml", "a:1: b.yaml"])("a file called %j keeps its name and line", async (file) => {
    const crd = manifest(
      "apiextensions.k8s.io/v1",
      "CustomResourceDefinition",
      "spec: { group: nodot, scope: Cluster, names: { kind: A, plural: as }, versions: [{ name: v1 }] }\n",
    );
    const { lines } = await check({ [file]: `${configMap}data: [\n---\n${crd}` }, "/", "-o", "json");
    expect(JSON.parse(lines[0]).findings).toMatchObject([
      { file, line: 5, code: "syntax" },
      { file, line: 11, code: "invalid", path: "spec.group" },
    ]);
  });
});

test.each([
  [configMap.replaceAll(": ", ":\u00a0").replace("metadata:\n ", "a"), "a.yaml:1"],
  [configMap.replace("kind:", "kind\u00a0:"), "a.yaml:1"],
  [configMap.replace("ConfigMap", "ConfigMap\u00a0"), "a.yaml:2"],
  [configMap.replace("name: a", "name: a\u00a0"), "a.yaml:4"],
  [`${configMap}data:\n  a:\u00a0b\n`, "a.yaml:5"],
])("a no-break space that parses is named (case %#)", async (text, place) => {
  expect(await errorsIn({ "a.yaml": text })).toEqual([expect.stringMatching(`^${place}: .*no-break space`)]);
});

test.each([
  ["ApiVersion: v1\nKind: ConfigMap\nMetadata: { name: a }\n", "expected an object with apiVersion and kind"],
  [manifest('" v1"', '"ConfigMap "'), "must not start or end with a space"],
])("a manifest with a slip in its kind is not passed over (case %#)", async (text, message) => {
  expect(await errorsIn({ "a.yaml": text })).toEqual([expect.stringContaining(message)]);
});
