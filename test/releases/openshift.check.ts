import assert from "node:assert/strict";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { expectToCompile } from "../generator/compile.js";
import { openshiftFixtures, openshiftFolder } from "../support/openshift.js";
import { cliPath, succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";

describe.runIf(openshiftFolder)("openshift/api", () => {
  const out = scratchFolders()();
  const fixtures = openshiftFolder ? openshiftFixtures() : [];
  let scheme: any;
  let warnings: string;
  beforeAll(async () => {
    warnings = (await succeed(process.execPath, [cliPath, "api", openshiftFolder!, "--out", out])).stderr;
    scheme = await import(join(out, "scheme.ts"));
  });

  it("has all 293 fixtures", () => expect(fixtures).toHaveLength(293));

  it("costs no kind its protobuf codec", () => expect(warnings).not.toContain("No protobuf codec"));

  it("compiles under strict", () => expectToCompile(out));

  it.each(fixtures)("decodes and encodes $name as Go does", ({ json, protobuf, protobufFromJson }) => {
    assert.deepEqual(scheme.fromProtobuf(protobuf), json);
    expect(Buffer.from(scheme.toProtobuf(json)).toString("hex")).toBe(protobufFromJson.toString("hex"));
    assert.deepEqual(JSON.parse(scheme.toJson(scheme.fromJson(JSON.stringify(json)))), json);
  });

  it.each([
    [
      "apps",
      "DeploymentConfig",
      { plural: "deploymentconfigs", subresources: { scale: { apiVersion: "extensions/v1beta1" } } },
    ],
    ["project", "ProjectRequest", { scope: "Cluster", verbs: ["create"] }],
    ["security", "SecurityContextConstraints", { plural: "securitycontextconstraints" }],
    ["image", "ImageStream", { subresources: { secrets: { kind: "SecretList", verbs: ["get"] } } }],
  ])("has the REST facts of %s %s", (group, kind, facts) => {
    expect(scheme.findKind(`${group}.openshift.io/v1`, kind)).toMatchObject(facts);
  });
});
