import assert from "node:assert/strict";
import { test } from "node:test";
import { Deployment } from "kubewire/apps/v1";
import { admit, startOperator } from "kubewire/testing";
import { createOperator, validateSite } from "./operator.js";
import { crd, Site } from "./site.js";

const blog = (replicas: number): Site => ({ metadata: { name: "blog" }, spec: { image: "nginx:1.29", replicas } });

test("the webhook lets a Site with one replica stop", async () => {
  const { allowed } = await admit(validateSite, Site, { oldObject: blog(1), object: blog(0) });
  assert.equal(allowed, true);
});

test("a Site gets a Deployment, and tells how much of it is ready", { timeout: 120_000 }, async (t) => {
  const { client, stop } = await startOperator(createOperator, { crds: [crd] });
  t.after(stop);
  const [sites, deployments] = [client.resource(Site), client.resource(Deployment)];

  await sites.create(blog(2));
  await deployments.waitFor("blog", ({ spec }) => spec?.replicas === 2);

  // No pod runs here, so the test plays the part of Kubernetes.
  await deployments.status.patch("blog", { merge: { status: { replicas: 2, readyReplicas: 2 } } });
  await sites.waitFor("blog", ({ status }) => status?.readyReplicas === 2);

  await assert.rejects(sites.patch("blog", { merge: { spec: { replicas: 0 } } }), /to one replica/);
});
