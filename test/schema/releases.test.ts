import { Pod } from "kubewire/core/v1";
import { validate } from "kubewire/schema";
import { schemas } from "kubewire/schemas";
import { describe, expect, test } from "vitest";
import { minorOf } from "../../src/core/objects/names.js";
import { catalogOf } from "../../src/definitions/catalog.js";
import { historyCovers } from "../../src/schema/built-in/field-history.js";
import { catalogAsOf } from "../../src/schema/built-in/releases.js";
import { has } from "../support/requirements.js";
import { sharedCluster } from "../support/shared-cluster.js";
import { check, manifest } from "./command.js";

const podWith = (fields: object) => ({
  metadata: { name: "a" },
  spec: { containers: [{ name: "a", image: "a" }], ...fields },
});
const grouped = podWith({ schedulingGroup: { podGroupName: "a" } });
const podFile = { "a.json": Pod.toJson(grouped) };
const report = { unknownFields: "report" } as const;
const unknownIn134 = {
  path: "spec.schedulingGroup",
  message: expect.stringContaining("not a known field in Kubernetes 1.34"),
};

test('the history of fields reaches the pinned release; if not, run "just field-history"', () => {
  expect(historyCovers.newest).toBe(minorOf(schemas.release));
});

test("a field is unknown to the releases before it", () => {
  expect(validate(Pod, grouped, { ...report, kubernetes: "v1.34.3" }).issues).toMatchObject([unknownIn134]);
  expect(validate(Pod, grouped, report)).toEqual({ issues: [], unchecked: [] });
});

test.each([
  ["1.34", 1],
  ["1.35", 0],
  ["1.36", 1],
])("a field that only 1.35 had, in %s", (kubernetes, count) => {
  expect(validate(Pod, podWith({ workloadRef: { name: "a" } }), { ...report, kubernetes }).issues).toHaveLength(count);
});

test("a generated kind is judged by its own release", () => {
  expect(Pod.release).toBe(schemas.release);
  expect(validate({ ...Pod, release: "1.34.3" }, grouped, report).issues).toMatchObject([unknownIn134]);
});

test.each([
  ["1.99", `1.${historyCovers.newest}`],
  ["1.20", `1.${historyCovers.oldest}`],
])("for %s, a warning says that the fields are those of %s", (release, used) => {
  const warning = {
    code: "version",
    message: expect.stringMatching(`of Kubernetes ${used}, since those of ${release} `),
  };
  expect(validate(Pod, podWith({}), { kubernetes: release }).warnings).toMatchObject([warning]);
  expect(validate({ ...Pod, release: `${release}.0` }, podWith({})).warnings).toMatchObject([warning]);
});

test("the command says once which release it judges by", async () => {
  const { lines, summary } = await check(podFile, "/", "-k", "1.99");
  expect(lines).toEqual([]);
  expect(summary).toContain(
    `warning: the server is Kubernetes 1.99; built-in kinds are checked against the fields of 1.${historyCovers.newest}`,
  );
});

test.each([
  ["1.34", "error: Kubernetes 1.34 has no autoscaling/v2beta2"],
  ["1.25", "warning: .* cannot tell whether 1.25 has"],
])("a kind that our release lacks, in %s", async (release, message) => {
  const files = {
    "a.yaml": manifest("autoscaling/v2beta2", "HorizontalPodAutoscaler"),
    "b.yaml": manifest("v1", "Secret"),
  };
  expect((await check(files, "/", "-k", release)).lines).toEqual([expect.stringMatching(message)]);
});

describe.runIf(has("cluster"))("the API server", () => {
  test("has exactly the fields that we give its release", async () => {
    const cluster = await sharedCluster();
    const get = async (path: string) => JSON.parse((await cluster.request(path)).body.toString());
    const { definitions } = catalogAsOf(catalogOf(schemas), Number((await get("/version")).minor));
    let compared = 0;
    for (const [name, { properties }] of Object.entries<any>((await get("/openapi/v2")).definitions)) {
      const [group, version, type] = name.split(".").slice(-3);
      const ours = name.startsWith("io.k8s.") && definitions[`${group}/${version}.${type}`];
      // Our WatchEvent is a kind, and so has apiVersion and kind.
      if (!ours || !properties || type === "WatchEvent") continue;
      expect.soft(Object.keys(ours.properties!).sort(), name).toEqual(Object.keys(properties).sort());
      compared++;
    }
    expect(compared).toBeGreaterThan(500);
  });

  test("--from-cluster judges by the cluster's release", async () => {
    const { kubeconfig } = await sharedCluster();
    const { lines } = await check(podFile, "/", "--from-cluster", `--kubeconfig=${kubeconfig}`);
    expect(lines).toEqual([expect.stringContaining("spec.schedulingGroup: is not a known field in Kubernetes 1.34")]);
  });
});
