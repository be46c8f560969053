// Random actions of a user against a running manager, with the garbage collector on.
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { isAlreadyExists, isConflict, isNotFound, type Client, type Stored } from "kubewire/client";
import { generationChanged, NameTakenError } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { isOwnedBy } from "kubewire/informer";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freshClient } from "../client/support.js";
import { seeded } from "../support/awkward.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { crds, Db, managerOn, Site, start, until } from "./support.js";

const { seed, numRuns: effort } = seeded(1);

/** Each name has a life of its own, and all run at once. */
const names = Array.from({ length: 12 }, (_, index) => `site-${index}`);
const verbs = ["create", "edit", "relabel", "replace", "Background", "Foreground", "Orphan", "map", "db"] as const;
const weighted = fc.constantFrom(...verbs, "create", "create", "edit");
const step = fc.record({ verb: weighted, flag: fc.boolean(), pauseMs: fc.constantFrom(0, 0, 10, 40, 120) });
const life = fc.array(step, { minLength: 14, maxLength: 14 });
const scripts = fc.sample(fc.array(life, { minLength: names.length, maxLength: names.length }), {
  seed,
  numRuns: effort,
});

const ignoreRaces = (error: unknown) => {
  if (!isNotFound(error) && !isAlreadyExists(error) && !isConflict(error)) throw error;
  return undefined;
};

/** Sites make a ConfigMap and a Db of their own name. Another controller gives every Db a status and a finalizer. */
function startOperator(client: Client) {
  const { manager, problems } = managerOn(client);
  const lengths = fc.sample(fc.constantFrom(0, 5, 30, 100), { seed, numRuns: 97 });
  const seen = { runs: 0, finalized: new Set<string>(), cleaned: new Set<string>() };
  const work = () => sleep(lengths[seen.runs++ % lengths.length]);
  const unlessTaken = (error: unknown) => (error instanceof NameTakenError ? undefined : Promise.reject(error));
  manager.controller(Site, {
    concurrency: names.length,
    labelSelector: "mine",
    filter: generationChanged,
    owns: [ConfigMap, Db],
    finalizer: {
      name: "example.com/site",
      cleanUp: ({ metadata }) => work().then(() => void seen.cleaned.add(metadata.uid)),
    },
    async reconcile({ metadata: { name, uid }, spec: { text } }, { apply, setStatus }) {
      seen.finalized.add(uid);
      await work();
      await apply(ConfigMap, { metadata: { name }, data: { text, at: `${performance.now()}` } }).catch(unlessTaken);
      await apply(Db, { metadata: { name, labels: {} }, spec: { text } }).catch(unlessTaken);
      await setStatus({ url: text });
    },
  });
  manager.controller(Db, {
    concurrency: names.length,
    finalizer: { name: "example.com/db", cleanUp() {} },
    reconcile: (_, { setStatus }) => setStatus({ url: "db" }),
  });
  start(manager);
  return { manager, problems, seen };
}

describe.runIf(has("cluster", "controllerManager"))("whatever a user does", () => {
  let cluster: Cluster;
  beforeAll(async () => {
    cluster = await startCluster({ crds });
    await cluster.startControllerManager();
  });
  afterAll(() => cluster?.stop());

  test.each(scripts.map((script, run) => ({ script, run })))(
    `their objects stay, clean-ups run, and the controller rests (seed ${seed}, run $run)`,
    { timeout: 150_000 },
    async ({ script }) => {
      const { client } = await freshClient(cluster);
      const [sites, maps, dbs] = [client.resource(Site), client.resource(ConfigMap), client.resource(Db)];
      const { manager, problems, seen } = startOperator(client);
      await until(() => manager.isLeader);
      const theirs = { maps: [] as Stored<typeof ConfigMap>[], dbs: [] as Stored<typeof Db>[] };
      let orphans = 0;

      /** Waits for the deletion, so that no later step of this name blurs what became of the child. */
      async function orphan(name: string) {
        const [site, child] = await Promise.all([sites.getIfExists(name), maps.getIfExists(name)]);
        if (!site || site.metadata.deletionTimestamp) return;
        await sites.delete(name, { propagationPolicy: "Orphan", wait: true });
        if (!child || !isOwnedBy(child, site)) return;
        await sleep(150);
        const { metadata } = await maps.get(name).catch(() => expect.fail(`the orphan ${name} is gone`));
        expect(metadata.ownerReferences).toBeUndefined();
        orphans++;
      }

      function act(name: string, verb: (typeof verbs)[number], flag: boolean, text: string) {
        const manifest = { metadata: { name, labels: { mine: "yes" } }, spec: { text } };
        const mine = { metadata: { name }, data: { text: "theirs" } };
        if (verb === "create") return sites.create(manifest);
        if (verb === "edit") return sites.patch(name, { merge: { spec: { text } } });
        if (verb === "relabel")
          return sites.patch(name, { merge: { metadata: { labels: { mine: flag ? "yes" : null } } } });
        if (verb === "replace") {
          // Nobody can protect an object whose deletion a user forces.
          return sites.update(name, (site) =>
            site.metadata.deletionTimestamp ? site : { metadata: flag ? manifest.metadata : { name }, spec: site.spec },
          );
        }
        if (verb === "map") return maps.create(mine).then((map) => theirs.maps.push(map));
        if (verb === "db") return dbs.create({ metadata: { name }, spec: mine.data }).then((db) => theirs.dbs.push(db));
        return verb === "Orphan" ? orphan(name) : sites.delete(name, { propagationPolicy: verb });
      }

      await Promise.all(
        names.map(async (name, index) => {
          // Half the names begin with a Site, so that there are children as well as clashes.
          if (index % 2) await act(name, "create", true, "first").then(() => until(() => maps.getIfExists(name)));
          for (const [count, { verb, flag, pauseMs }] of script[index].entries()) {
            await act(name, verb, flag, `${count}`).catch(ignoreRaces);
            await sleep(pauseMs);
          }
        }),
      );

      const unsettled = async () =>
        (await sites.list()).items.filter(
          ({ metadata, spec, status }) =>
            metadata.deletionTimestamp ||
            (seen.finalized.has(metadata.uid) && !metadata.finalizers?.includes("example.com/site")) ||
            (metadata.labels?.["mine"] && status?.url !== spec.text),
        );
      await expect.poll(unsettled, patiently).toEqual([]);
      await until(async () => {
        const before = seen.runs;
        await sleep(500);
        return seen.runs === before;
      });
      const living = (await sites.list()).items.map(({ metadata }) => metadata.uid);
      expect(living.filter((uid) => seen.cleaned.has(uid))).toEqual([]);

      await sites.deleteCollection({ all: true, propagationPolicy: "Foreground" });
      await expect.poll(async () => (await sites.list()).items, patiently).toEqual([]);
      await expect.poll(() => [...seen.finalized].filter((uid) => !seen.cleaned.has(uid)), patiently).toEqual([]);
      for (const map of theirs.maps) expect(await maps.get(map.metadata.name)).toEqual(map);
      for (const { metadata, spec } of theirs.dbs) {
        const now = await dbs.get(metadata.name);
        expect(now).toMatchObject({ metadata: { uid: metadata.uid, generation: 1 }, spec });
        expect(now.metadata.ownerReferences).toBeUndefined();
      }
      expect(problems()).toEqual([]);
      // The script reached the cases that it is for.
      expect(orphans).toBeGreaterThan(0);
      expect(theirs.maps.length + theirs.dbs.length).toBeGreaterThan(0);
    },
  );
});
