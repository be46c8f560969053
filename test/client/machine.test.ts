import { DecodeError } from "kubewire";
import { ConfigError, ConnectionError } from "kubewire/client";
import { describe, expect, test } from "vitest";
import { errorFromStatus } from "../../src/client/errors.js";
import { initialState, transition, type Outcome, type Policy, type Step } from "../../src/client/watch/machine.js";

const status = (code: number, more = {}) => errorFromStatus({ status: "Failure", code, ...more }, "watch");
const network = (code: string) => new ConnectionError(code, code);
const tooLarge = status(504, { details: { causes: [{ reason: "ResourceVersionTooLarge" }] } });

const [stream, list, watch]: Step[] = [{ name: "stream" }, { name: "list" }, { name: "watch", version: "1" }];

/** An attempt that took `ms`. A connected one ends at `version`, which for a watch is by default where it began. */
type Attempt = Omit<Outcome, "now" | "connectedAt"> & { ms?: number; connected?: true };

/** What follows each attempt: the next step, with the number of the wait before it, or the error that ends it all. */
function play(policy: Policy, first: Step, attempts: Attempt[]) {
  let [state, now] = [initialState(first), 0];
  return attempts.map(({ ms = 0, connected, ...outcome }) => {
    const version = state.step.name === "watch" ? state.step.version : undefined;
    const connectedAt = connected && now;
    const next = transition(Object.freeze(state), { version, connectedAt, now: (now += ms), ...outcome }, policy);
    if ("end" in next) return `end ${(next.end as any).code ?? (next.end as any).name}`;
    state = next.state;
    const wait = next.wait ? ` after ${next.wait.isRoutine ? "routine " : ""}wait ${next.wait.attempt}` : "";
    return Object.values(state.step).join(" ") + wait;
  });
}

const connected = true;
const times = (count: number, attempt: Attempt) => Array.from({ length: count }, () => attempt);
const waits = (step: string, count: number) => Array.from({ length: count }, (_, n) => `${step} after wait ${n + 1}`);

describe("a watch", () => {
  test.each<[string, Step, Attempt[], string[]]>([
    ["follows its list", list, [{ version: "4" }], ["watch 4"]],
    ["ends if its list fails", list, [{ error: status(503) }], ["end 503"]],
    [
      "renews at once",
      watch,
      [
        { connected, ms: 60_000 },
        { connected, version: "2" },
      ],
      ["watch 1", "watch 2"],
    ],
    ["backs off further each time", watch, times(7, { error: status(500) }), waits("watch 1", 7)],
    [
      "starts its backoff anew after progress",
      watch,
      [...times(2, { error: network("ECONNRESET") }), { connected, version: "2", error: network("ECONNRESET") }],
      [...waits("watch 1", 2), "watch 2 after wait 1"],
    ],
    ["expires on 410", watch, [{ connected, error: status(410) }], ["end 410"]],
    ["expires if closed at once five times", watch, times(5, { connected }), [...waits("watch 1", 4), "end 410"]],
    ["ends on a refusal", watch, [{ error: status(403) }], ["end 403"]],
    ["ends on bytes that it cannot read", watch, [{ connected, error: new DecodeError("") }], ["end malformed"]],
    ["ends on credentials that never worked", watch, [{ error: new ConfigError() }], ["end ConfigError"]],
    [
      "outlasts credentials that worked before",
      watch,
      [{ connected, version: "2" }, { error: new ConfigError() }],
      ["watch 2", "watch 2 after wait 1"],
    ],
    ["repeats a stream that gave nothing", stream, [{ error: network("ECONNRESET") }], ["stream after wait 1"]],
    ["expires if a stream breaks", stream, [{ connected, hasEvents: true, error: network("EPIPE") }], ["end 410"]],
    ["ends if the server cannot stream", stream, [{ connected, error: status(500) }], ["end 500"]],
    ["renews a quiet stream", stream, [{ connected, version: "2", error: network("ETIMEDOUT") }], ["watch 2"]],
  ])("%s", (_, first, attempts, expected) => {
    expect(play({ graceMs: 0, renewSeconds: 20, label: "watch" }, first, attempts)).toEqual(expected);
  });
});

describe("an informer", () => {
  const synced: Attempt = { connected, version: "1" };
  const expired: Attempt = { ...synced, error: status(410) };
  test.each<[string, Attempt[], string[]]>([
    ["lists if streaming is refused", [{ error: status(422) }, { version: "3" }], ["list", "watch 3"]],
    ["lists if the stream breaks", [{ connected, hasEvents: true, error: network("EPIPE") }], ["list"]],
    [
      "waits for a server that is busy or down",
      [{ error: status(429) }, { error: network("ECONNREFUSED") }],
      ["stream after routine wait 1", "stream after wait 2"],
    ],
    ["starts over if its list fails", [{}, { error: status(503) }], ["list", "stream after wait 1"]],
    ["ends on a refusal at the start", [{}, { version: "1" }, { error: status(403) }], ["list", "watch 1", "end 403"]],
    [
      "outlasts a refusal for the grace period",
      [synced, { error: status(403) }, {}, { error: status(403), ms: 29_999 }, {}, { error: status(403), ms: 1 }],
      ["watch 1", "stream after wait 1", "list", "stream after wait 2", "list", "end 403"],
    ],
    [
      "reports only expiries that follow each other closely",
      [expired, expired, { ...expired, ms: 10_000 }],
      ["stream after routine wait 1", "stream after wait 2", "stream after routine wait 1"],
    ],
    [
      "gives up a version on which the server keeps failing",
      [synced, ...times(5, { error: status(500) })],
      ["watch 1", ...waits("watch 1", 4), "stream after wait 1"],
    ],
    [
      "keeps its version while the network is down",
      [synced, ...times(7, { error: network("EPIPE") })],
      ["watch 1", ...waits("watch 1", 7)],
    ],
    ["gives up a version from the future", [synced, { error: tooLarge }], ["watch 1", "stream after routine wait 1"]],
    [
      "lists again if the API has no versions",
      [{}, { version: "" }, { connected, ms: 20_000 }],
      ["list", "watch ", "stream after routine wait 1"],
    ],
    ["ends on an error that is no request's", [{ error: new TypeError() }], ["end TypeError"]],
  ])("%s", (_, attempts, expected) => {
    expect(play({ restart: "stream", graceMs: 30_000, renewSeconds: 20, label: "watch" }, stream, attempts)).toEqual(
      expected,
    );
  });
});

test.each<[string, Attempt[], string[]]>([
  ["is followed by a watch", [{ version: "3" }], ["watch 3"]],
  [
    "falls back to a stream, and then to pages",
    times(3, { error: status(504) }),
    ["stream", "list", "bulk after wait 1"],
  ],
  ["gives way to a stream for a user who may only watch", [{ error: status(403) }], ["stream"]],
  ["waits for a busy server", [{ error: status(429) }], ["bulk after routine wait 1"]],
  ["follows an expiry", [{ version: "3" }, { error: status(410) }], ["watch 3", "bulk after routine wait 1"]],
])("a bulk list %s", (_, attempts, expected) => {
  const policy: Policy = { restart: "bulk", graceMs: 30_000, renewSeconds: 20, label: "watch" };
  expect(play(policy, { name: "bulk" }, attempts)).toEqual(expected);
});

describe("after a connection ends", () => {
  const policy = { graceMs: 0, renewSeconds: 20, label: "watch" };
  const cut = network("ECONNRESET");
  test.each<[string, object, Partial<Outcome>, object]>([
    [
      "on time, the version is trusted",
      {},
      { now: 20_000, heardAt: 18_000 },
      { mayBeAhead: undefined, renewSeconds: 20 },
    ],
    ["early, it is in doubt", {}, { now: 5000, heardAt: 4900 }, { mayBeAhead: true, renewSeconds: 20 }],
    ["on time but silent, a doubt stays", { mayBeAhead: true }, { now: 20_000 }, { mayBeAhead: true }],
    ["on time and checked, it goes", { mayBeAhead: true }, { now: 20_000, isChecked: true }, { mayBeAhead: false }],
    ["by a cut after a silence, it renews sooner", {}, { now: 10_000, heardAt: 0, error: cut }, { renewSeconds: 7 }],
    ["on time again, it renews later", { renewSeconds: 7 }, { now: 7000 }, { renewSeconds: 14 }],
  ])("%s", (_, before, outcome, expected) => {
    const next = transition(
      { ...initialState(watch), ...before },
      { now: 0, connectedAt: 0, version: "1", ...outcome },
      policy,
    );
    expect(next).toEqual({ state: expect.objectContaining(expected) });
  });
});
