import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { crd, integer, kubewire, list, object, string, withFiles } from "../crd/support.js";
import { check, scratch } from "./command.js";

const fields = { size: { ...integer, minimum: 1 }, ports: list(object({ name: string }, { required: ["name"] })) };
const widgetCrd = (rule = "self.?size.orValue(1) < 5") =>
  dump(crd(object(fields, { "x-kubernetes-validations": [{ rule }] })));
const head = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: a\n";
const builtIn = (apiVersion: string, kind: string, rest = "") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: a }\n${rest}`;

test("names the file and line of every fault, and goes on after a broken file", async () => {
  const bad = `${head}spec:\n  size: 9\n---\n${head}spec:\n  size: 0\n  ports:\n    - {}\n---\n${head.replace("v1", "v2")}---\nspec: {}\n`;
  const files = { "crd.yaml": widgetCrd(), "bad.yaml": bad, "broken.yaml": "a: [" };
  expect(await check(files, "/broken.yaml", "/bad.yaml", "--crd", "/crd.yaml")).toEqual({
    code: 1,
    lines: [
      expect.stringMatching(/^broken\.yaml:1: error: invalid YAML/),
      "bad.yaml:5: error: Widget/a: spec: failed rule: self.?size.orValue(1) < 5",
      "bad.yaml:13: error: Widget/a: spec.size: must be >= 1",
      "bad.yaml:15: error: Widget/a: spec.ports[0].name: is required",
      "bad.yaml:17: error: Widget is not served as example.com/v2; its versions are: v1",
      "bad.yaml:22: error: expected an object with apiVersion and kind",
    ],
    summary: "2 objects checked: 6 errors, 0 warnings",
  });
});

test("unknown fields and custom kinds are warnings, and with --strict errors", async () => {
  const files = { "a.yaml": `${builtIn("v1", "ConfigMap", "dta: {}\n")}---\n${head}` };
  expect(await check(files, "/a.yaml")).toMatchObject({
    code: 0,
    lines: [
      "a.yaml:4: warning: ConfigMap/a: dta: is not a known field, and the server drops it",
      "a.yaml:7: warning: no CRD was given for example.com/v1 Widget",
    ],
  });
  expect(await check(files, "/a.yaml", "--strict")).toMatchObject({
    code: 1,
    summary: expect.stringContaining("2 errors"),
  });
});

test("an unknown built-in kind is an error, unless the server is newer than the bindings", async () => {
  const kinds = [
    builtIn("apps/v1", "Deploymnet"),
    builtIn("app/v1", "Deployment"),
    builtIn("autoscaling/v2beta2", "HorizontalPodAutoscaler"),
  ];
  const files = { "a.yaml": [...kinds, builtIn("v1", "Namespace")].join("---\n") };
  expect((await check(files, "/")).lines.map((line) => line.replace(/Kubernetes \S+ /, ""))).toEqual([
    "a.yaml:2: error: has no apps/v1 Deploymnet; use apps/v1 Deployment",
    "a.yaml:6: error: has no app/v1 Deployment; use apps/v1 Deployment",
    "a.yaml:10: error: has no autoscaling/v2beta2 HorizontalPodAutoscaler; use autoscaling/v2 HorizontalPodAutoscaler",
  ]);
  expect((await check(files, "/", "-k", "1.99")).code).toBe(0);
});

const partial = builtIn("apps/v1", "Deployment", "spec: { replicas: 3 }\n");
const others = {
  "app/kustomization.yaml":
    "resources: [widget.yaml, patch-settings.yaml]\npatches: [{ path: scale.yaml }, { path: ops.json }]\n",
  "app/scale.yaml": partial,
  "app/ops.json": '[{ "op": "remove", "path": "/spec" }]',
  "app/unused_patch.yaml": partial,
  "chart/Chart.yaml": "apiVersion: v2\nname: shop\n",
  "chart/values.yaml": "kind: Deployment\nreplicas: 1\n",
  "chart/templates/a.yaml": "{{- if .Values.on }}\napiVersion: v1\nkind: Pod\n{{- end }}\n",
  "skaffold.yaml": builtIn("skaffold/v4beta1", "Config"),
  "kubelet.yaml": "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
  "tsconfig.json": "{ /* no */ ] }",
  "empty.yaml": "",
};
const repository = {
  ...others,
  "app/widget.yaml": `${head}spec: { size: 1 }\n`,
  "app/patch-settings.yaml": builtIn("v1", "ConfigMap"),
  "crds/widget.yaml": widgetCrd(),
};

test("in a folder it finds the CRDs, and passes over what is no manifest", async () => {
  expect(await check(repository, "/", "--strict")).toEqual({
    code: 0,
    lines: [],
    summary: "3 objects checked: 0 errors, 0 warnings; 11 other files passed over",
  });
  for (const name of ["app/kustomization.yaml", "app/scale.yaml", "chart/values.yaml", "kubelet.yaml"])
    expect((await check(repository, `/${name}`)).lines[0]).toMatch(`${name}:`);
});

test("a broken manifest in a folder is an error, unless it is excluded", async () => {
  const files = {
    ...repository,
    "vendor/a/b.yaml": "apiVersion: v1\nkind: [",
    "a.bad.yaml": "apiversion: v1\nkind: Pod\nmetadata: {}\n",
    "crds/z.bad.yaml": dump(crd({ type: "array" }, { kind: "Gadget" })),
  };
  expect((await check(files, "/")).lines.map((line) => line.split(":")[0])).toEqual([
    "a.bad.yaml",
    "crds/z.bad.yaml",
    "vendor/a/b.yaml",
  ]);
  expect(await check(files, "/", "--exclude", "vendor/", "*.bad.yaml")).toMatchObject({ code: 0, lines: [] });
});

test("--output json gives the findings and the counts", async () => {
  const { code, lines } = await check({ "a.yaml": builtIn("v1", "Secret", "data:\n  a: '!'\n") }, "/", "-o", "json");
  expect(code).toBe(1);
  expect(JSON.parse(lines.join(""))).toEqual({
    summary: { checked: 1, skipped: 0, passedOver: 0, errors: 1, warnings: 0, unchecked: 0 },
    findings: [
      {
        file: "a.yaml",
        line: 5,
        level: "error",
        object: "Secret/a",
        path: "data.a",
        code: "format",
        message: "must be base64 text",
      },
    ],
  });
});

test("neither an unchecked rule nor checking nothing is a pass", async () => {
  const files = { "crd.yaml": widgetCrd("novel(self)"), "a.yaml": `${head}spec: {}\n---\n${head}spec: {}\n` };
  expect(await check(files, "/a.yaml", "--crd", "/crd.yaml")).toMatchObject({
    code: 2,
    lines: [expect.stringMatching(/^a.yaml:5: unchecked: .*novel\(self\) \(.+\)$/)],
  });
  expect((await check(files, "/a.yaml", "--crd", "/crd.yaml", "--show-unchecked")).lines).toHaveLength(2);
  expect(await kubewire(["validate", withFiles(scratch(), files)("a.yaml")])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no object of a known kind"),
  });
});

test("the built command reads standard input, and exits with 1 on an error", async () => {
  expect(await kubewire(["validate", "-"], builtIn("v1", "Service"))).toEqual({
    code: 1,
    stdout: expect.stringMatching(/^<stdin>:1: error: Service\/a: spec.ports: is required/),
    stderr: "1 object checked: 1 error, 0 warnings\n",
  });
});
