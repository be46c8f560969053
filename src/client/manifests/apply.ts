import { keyOf } from "../../core/objects/names.js";
import type { Stored, UntypedResource } from "../../core/objects/object-types.js";
import { retry } from "../../core/async/retry.js";
import { backoffMs, sleep } from "../../core/async/timing.js";
import { mayBeAboutSchema } from "../apply/refusals.js";
import { extentOf, openApplySet, widenExtent } from "./apply-set.js";
import { identityOf, lastOfEach, locatingErrors, readEntries, type Entry } from "./entries.js";
import { inApplyOrder, mustApplyAfter } from "./order.js";
import { prune } from "./prune.js";
import { startRun, type ManifestContext, type Run } from "./run.js";
import { mapConcurrently } from "./schedule.js";
import type { Manifest, ManifestOptions } from "./types.js";
import { waitUntilReady } from "./wait.js";

type Applied = Stored<UntypedResource>;

/** With backoff, about 20 seconds for a new CRD to be served. */
const discoveryAttempts = 10;

/** With backoff, about a second for the server to start using a CRD's new schema. */
const schemaAttempts = 5;

async function resolveWhenServed(run: Run, { object, definition }: Entry): Promise<UntypedResource> {
  for (let attempt = 1; ; attempt++) {
    const resource = await run.discovery.find(object, run.call);
    if (resource) return resource;
    if (!definition || run.options.dryRun || attempt === discoveryAttempts) run.discovery.refuse(object);
    await sleep(backoffMs(attempt, 50), run.call.signal);
  }
}

/** Applies the objects, waits for them if asked to, and then prunes. Gives them in the manifest's order. */
export async function applyManifest(
  context: ManifestContext,
  manifest: Manifest,
  options: ManifestOptions,
): Promise<Applied[]> {
  const run = startRun(context, options);
  const { set, entries } = await openApplySet(run, await readEntries(run, manifest));
  const resources = new Map<string, Promise<UntypedResource>>();
  const results = new Map<Entry, Applied>();

  function resolve(entry: Entry): Promise<UntypedResource> {
    const key = `${entry.object.apiVersion} ${entry.object.kind}`;
    if (!resources.has(key)) resources.set(key, resolveWhenServed(run, entry));
    return resources.get(key)!;
  }

  async function apply(entry: Entry): Promise<void> {
    const handle = run.handleFor(await resolve(entry), entry.namespace);
    const object = await retry(() => handle.apply(entry.object, run.applyOptions), {
      attempts: entry.definition && !options.dryRun ? schemaAttempts : 1,
      firstDelayMs: 100,
      shouldRetry: mayBeAboutSchema,
      signals: [options.signal],
    });
    results.set(entry, object);
    if (object.metadata.deletionTimestamp)
      run.warn(`${object.kind} ${keyOf(object)} is being deleted; apply it again once it is gone`);
    run.report({ type: "applied", object });
  }

  function applyAll(batch: Entry[]): Promise<unknown> {
    const schedule = { concurrency: run.concurrency, mustWait: mustApplyAfter, startsSlowly: true };
    return mapConcurrently(inApplyOrder(batch), schedule, (entry) =>
      locatingErrors(entry.document, () => apply(entry)),
    );
  }

  if (set && !options.dryRun) {
    // The parent needs its namespace. Every other member is recorded before it exists, so none can be forgotten.
    const home = identityOf("Namespace", undefined, run.namespace);
    if (!set.parent) await applyAll(entries.filter(({ identity }) => identity === home));
    await widenExtent(run, set, extentOf(entries));
  }
  await applyAll(entries.filter((entry) => !results.has(entry)));

  if (options.wait && !options.dryRun) {
    const distinct = lastOfEach(entries);
    const awaited = distinct.map(async (entry) => {
      return { handle: run.handleFor(await resolve(entry), entry.namespace), object: results.get(entry)! };
    });
    const ready = await waitUntilReady(run, await Promise.all(awaited));
    distinct.forEach((entry, index) => results.set(entry, ready[index]!));
  }
  const applied = entries.map((entry) => results.get(entry)!);
  if (set) await prune(run, set, entries, applied);
  return applied;
}
