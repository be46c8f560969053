// Records Events in the background. Merging and throttling follow `EventCorrelator` in client-go's
// tools/record/events_cache.go.
import { randomBytes, randomUUID } from "node:crypto";
import { Event } from "kubewire/core/v1";
import type { Client } from "../client/client.js";
import { isAlreadyExists, isNotFound, isTransient } from "../client/errors.js";
import { isDnsSubdomain, keyOf } from "../core/objects/names.js";
import type { StoredObject } from "../core/objects/object-types.js";
import { pollUntil } from "../core/async/retry.js";
import { backoffMs } from "../core/async/timing.js";
import { createWorkQueue } from "../informer/reconcile/queue.js";
import type { Logger } from "./logger.js";
import type { Part } from "./parts.js";
import { untilAborted } from "./signals.js";

/** Whether an Event reports normal progress or a problem. */
export type EventType = "Normal" | "Warning";

export interface Recorder extends Part {
  /** Returns at once, and never throws. */
  record(object: StoredObject, type: EventType, reason: string, message: string): void;
}

/** Where the Events of cluster-scoped objects go. */
export const clusterEventsNamespace = "default";

/** Repeats of one message, and the Event that counts them. */
interface Series {
  event: Event & { metadata: { name: string; namespace: string }; count: number };
  /** Names the object, the type and the reason, which share an allowance. */
  topic: string;
  isCreated: boolean;
}

const maxRemembered = 4096;
const maxMessageLength = 1024;
const maxAttempts = 6;
const [burst, refillMs] = [25, 300_000];
const flushMs = 1000;

/** Forgets what was set longest ago. */
function remember<T>(map: Map<string, T>, key: string, value: T): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > maxRemembered) map.delete(map.keys().next().value!);
}

function eventName({ metadata }: StoredObject): string {
  const name = `${metadata.name}.${Date.now().toString(16)}${randomBytes(3).toString("hex")}`;
  return isDnsSubdomain(name) ? name : randomUUID();
}

export function createRecorder(client: Client, component: string, log: Logger): Recorder {
  const known = new Map<string, Series>();
  /** Those with a count that the server has not been sent. */
  const unsent = new Map<string, Series>();
  /** By topic, when its allowance will be whole again. */
  const refilledAt = new Map<string, number>();
  const queue = createWorkQueue(deliver, { concurrency: 2, backoffMs, onError() {} });

  function spendAllowance(topic: string): boolean {
    const now = performance.now();
    const next = Math.max(refilledAt.get(topic) ?? now, now) + refillMs;
    if (next - now > burst * refillMs + 1) return false;
    remember(refilledAt, topic, next);
    return true;
  }

  /** The server deletes Events after an hour, and a lost reply can hide that one was created. */
  async function send(series: Series, signal: AbortSignal): Promise<void> {
    const { metadata, count, lastTimestamp } = series.event;
    const events = client.resource(Event, { namespace: metadata.namespace });
    const options = { signal, timeoutMs: 10_000 };
    const create = (): Promise<unknown> => events.create(series.event, options);
    const patch = (): Promise<unknown> => events.patch(metadata.name, { merge: { count, lastTimestamp } }, options);
    const [first, isWrongGuess, second] = series.isCreated
      ? [patch, isNotFound, create]
      : [create, isAlreadyExists, patch];
    await first().catch((error: unknown) => (isWrongGuess(error) ? second() : Promise.reject(error)));
    series.isCreated = true;
  }

  async function deliver(key: string, { attempt, signal }: { attempt: number; signal: AbortSignal }): Promise<void> {
    const series = unsent.get(key);
    if (!series) return;
    const { count, reason, involvedObject } = series.event;
    try {
      if (attempt > 1 || spendAllowance(series.topic)) await send(series, signal);
    } catch (error) {
      if (signal.aborted || (isTransient(error) && attempt < maxAttempts)) throw error;
      log.warn("an Event was dropped", { kind: involvedObject.kind, name: involvedObject.name, reason, error });
    }
    if (series.event.count === count) unsent.delete(key);
  }

  function note(object: StoredObject, type: EventType, reason: string, message: string): void {
    const { apiVersion, kind } = object;
    const { name, namespace, uid, resourceVersion } = object.metadata;
    const topic = `${uid} ${type} ${reason}`;
    const key = `${topic} ${message}`;
    // A server that is slow or down must not make memory grow.
    if (unsent.size >= maxRemembered && !unsent.has(key)) return log.debug("too many Events wait", { reason });
    const now = new Date().toISOString();
    const series = unsent.get(key) ??
      known.get(key) ?? {
        topic,
        isCreated: false,
        event: {
          metadata: { name: eventName(object), namespace: namespace || clusterEventsNamespace },
          involvedObject: { apiVersion, kind, name, namespace, uid, resourceVersion },
          type,
          reason,
          message,
          source: { component },
          reportingComponent: component,
          firstTimestamp: now,
          count: 0,
        },
      };
    series.event = { ...series.event, count: series.event.count + 1, lastTimestamp: now };
    remember(known, key, series);
    unsent.set(key, series);
    queue.add(key);
  }

  return {
    name: "the recorder of Events",
    record(object, type, reason, message) {
      if ((type === "Normal" || type === "Warning") && typeof reason === "string" && typeof message === "string") {
        // A cut can split a surrogate pair, which the encoder would refuse.
        note(object, type, reason, message.slice(0, maxMessageLength).replace(/\p{Surrogate}/gu, "\ufffd"));
      } else {
        log.warn('an Event needs "Normal" or "Warning", a reason and a message', { key: keyOf(object) });
      }
    },
    async run(signal, ready) {
      ready();
      await untilAborted(signal);
      await pollUntil(() => unsent.size === 0, { intervalMs: 10, timeoutMs: flushMs });
      await queue.stop();
    },
  };
}
