import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { decodeWatch } from "kubewire";
import { Pod } from "kubewire/core/v1";
import { WatchEvent } from "kubewire/meta/v1";
import * as scheme from "kubewire/scheme";
import { describe, expect, it } from "vitest";
import { has } from "../support/requirements.js";
import { readShared, sharedPath } from "../support/shared.js";

const folder = "upstream/1.36.0/fixtures";
const names = has("upstream")
  ? readdirSync(sharedPath(folder))
      .filter((file) => file.endsWith(".pb"))
      .map((file) => file.slice(0, -3))
  : [];

/** `toEqual` is slow on bytes. */
const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");

describe.runIf(has("upstream"))("upstream's fixtures", () => {
  it("are all here", () => expect(names).toHaveLength(189));

  it.each(names)("%s decodes to its JSON and encodes to its bytes", (name) => {
    const bytes = readShared(`${folder}/${name}.pb`);
    const json = readShared(`${folder}/${name}.json`);
    const expected = JSON.parse(json.toString());
    const codec: any = name.endsWith(".WatchEvent") ? WatchEvent : scheme;
    expect(hex(codec.toProtobuf(codec.fromProtobuf(bytes)))).toBe(hex(bytes));
    expect(hex(codec.toProtobuf(expected))).toBe(hex(bytes));
    assert.deepEqual(codec.fromProtobuf(bytes), expected);
    assert.deepEqual(codec.fromJson(json), expected);
    assert.deepEqual(JSON.parse(codec.toJson(codec.fromProtobuf(bytes))), expected);
  });
});

/** The two encodings were captured by two requests, between which the server's own version could tick. */
function alignVersion(expected: any, actual: any) {
  expect(Math.abs(actual.metadata.resourceVersion - expected.metadata.resourceVersion)).toBeLessThanOrEqual(1);
  expected.metadata.resourceVersion = actual.metadata.resourceVersion;
}

describe.runIf(has("shared"))("captured replies", () => {
  it.each(["PodList", "DeploymentList", "EventList", "SecretList"])("%s is equal through both codecs", (name) => {
    const bytes = readShared(`captured/${name}.pb.gz`);
    const json = readShared(`captured/${name}.json.gz`);
    const expected = JSON.parse(json.toString());
    assert.deepEqual(scheme.fromJson(json), expected);
    const decoded: any = scheme.fromProtobuf(bytes);
    alignVersion(expected, decoded);
    assert.deepEqual(decoded, expected);
    const encoded = scheme.toProtobuf(scheme.fromProtobuf(bytes));
    assert.deepEqual(scheme.fromProtobuf(encoded), expected);
    expect(Buffer.compare(scheme.toProtobuf(expected), encoded)).toBe(0);
  });

  it("the streaming list is equal through both codecs", async () => {
    const lines = readShared("captured/watch-streaming-list.jsonl");
    const expected = lines
      .toString()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const streams = {
      "application/json": lines,
      "application/vnd.kubernetes.protobuf;stream=watch": readShared("captured/watch-streaming-list.pb"),
    };
    expect(expected.at(-1).type).toBe("BOOKMARK");
    for (const [contentType, bytes] of Object.entries(streams)) {
      for (const kind of [Pod, scheme]) {
        const events = [];
        for await (const event of decodeWatch<unknown>(kind, [bytes], contentType)) events.push(event);
        alignVersion(expected.at(-1).object, events.at(-1)!.object);
        assert.deepEqual(events, expected);
      }
    }
  });
});
