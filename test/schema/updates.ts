import { validate } from "kubewire/schema";
import { expect } from "vitest";
import { parseJson, stringifyJson } from "kubewire/runtime";
import { post, type kindsOf } from "../crd/support.js";
import type { SharedCluster } from "../support/shared-cluster.js";

type Kind = ReturnType<typeof kindsOf>[number];

export const pathOf = (kind: Kind) =>
  `/apis/${kind.apiVersion}${kind.scope === "Namespaced" ? "/namespaces/default" : ""}/${kind.plural}`;

/** Asks the server and us about each update of a stored object, expects the same answers, and gives them. */
export async function verdictsOnUpdates(cluster: SharedCluster, kind: Kind, name: string, updates: any[]) {
  const path = `${pathOf(kind)}/${name}`;
  const oldObject: any = parseJson((await cluster.request(path)).body.toString());
  const verdicts: boolean[] = [];
  for (const update of updates) {
    const object = { ...update, metadata: oldObject.metadata };
    const request = { method: "PUT", headers: { "content-type": "application/json" }, body: stringifyJson(object) };
    const { status, body } = await cluster.request(`${path}?dryRun=All&fieldValidation=Ignore`, request);
    const { issues, unchecked } = validate(kind, object, { oldObject, kubernetes: "1.34" });
    const context = JSON.stringify({ issues, server: body.toString().slice(0, 700), object }).slice(0, 4000);
    expect.soft(issues.length === 0, context).toBe(status === 200);
    expect.soft(unchecked, context).toEqual([]);
    verdicts.push(status === 200);
  }
  return verdicts;
}

export async function expectAgreementOnUpdates(cluster: SharedCluster, kind: Kind, start: any, updates: any[]) {
  const { status, text } = await post(cluster, pathOf(kind), {
    ...start,
    metadata: { ...start.metadata, finalizers: [] },
  });
  expect(status, text).toBe(201);
  const { name } = JSON.parse(text).metadata;
  await verdictsOnUpdates(cluster, kind, name, updates);
  await cluster.request(`${pathOf(kind)}/${name}`, { method: "DELETE" });
}
