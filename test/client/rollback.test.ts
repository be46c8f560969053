// The statuses here are those that the Deployment controller writes during a rollback.
import { Deployment, ReplicaSet } from "kubewire/apps/v1";
import { isRolledOut, RolloutError, type Fetch } from "kubewire/client";
import { beforeAll, describe, expect, test } from "vitest";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { controlTimeouts, failure, freshClient } from "./support.js";

const specOf = (image: string, more = {}) => ({
  selector: { matchLabels: { app: "a" } },
  template: { metadata: { labels: { app: "a", ...more } }, spec: { containers: [{ name: "app", image }] } },
});
const message = 'ReplicaSet "a-bad" has timed out progressing.';
const stuck = {
  replicas: 2,
  updatedReplicas: 1,
  readyReplicas: 1,
  availableReplicas: 1,
  conditions: [{ type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded", message }],
};
const done = { replicas: 1, conditions: [{ type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" }] };

describe.runIf(has("cluster"))("a rollout that has passed its deadline", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  async function setUp(settings = {}) {
    const { client, requests } = await freshClient(cluster, settings);
    const deployments = client.resource(Deployment);
    const setStatus = (status: object) => deployments.status.patch("a", { merge: { status } });
    await deployments.create({ metadata: { name: "a" }, spec: specOf("bad") });
    await client
      .resource(ReplicaSet)
      .create({ metadata: { name: "a-bad" }, spec: specOf("bad", { "pod-template-hash": "bad" }) });
    await setStatus({ ...stuck, observedGeneration: 1 });
    async function rollBack() {
      await deployments.patch("a", { merge: { spec: specOf("good") } });
      await setStatus({ observedGeneration: 2 });
    }
    return { deployments, setStatus, rollBack, requests };
  }

  test("fails the wait, also after it was scaled", async () => {
    const { deployments, setStatus } = await setUp();
    expect(await failure(deployments.waitFor("a", isRolledOut))).toBeInstanceOf(RolloutError);
    await deployments.patch("a", { merge: { spec: { replicas: 2 } } });
    await setStatus({ observedGeneration: 2 });
    expect(await failure(deployments.waitFor("a", isRolledOut))).toBeInstanceOf(RolloutError);
  });

  test("does not fail the wait for its rollback", async () => {
    const { deployments, setStatus, rollBack, requests } = await setUp();
    await rollBack();
    const waiting = deployments.waitFor("a", (deployment) => isRolledOut(deployment));
    await expect.poll(() => requests.at(-1)!.url.searchParams.has("watch"), patiently).toBe(true);
    await setStatus(done);
    expect((await waiting).status!.replicas).toBe(1);
  });

  test.each([true, false])(
    "gives the controller time where ReplicaSets may not be read (rolled back: %s)",
    async (isRolledBack) => {
      const skip = controlTimeouts();
      let onRefusal = async (): Promise<unknown> => undefined;
      const wrapFetch =
        (next: Fetch): Fetch =>
        async (url, init) => {
          if (!url.includes("/replicasets/")) return next(url, init);
          const refusal = await next(url, { ...init, headers: [["authorization", "Bearer nobody-token"]] });
          await onRefusal();
          setTimeout(skip, 50, 2);
          return refusal;
        };
      const { deployments, setStatus, rollBack } = await setUp({ wrapFetch });
      if (isRolledBack) {
        await rollBack();
        onRefusal = () => setStatus(done);
      }
      const outcome = await deployments.waitFor("a", isRolledOut).then(
        () => "done",
        ({ name }) => name,
      );
      expect(outcome).toBe(isRolledBack ? "done" : "RolloutError");
    },
  );
});
