import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { clone, DecodeError } from "kubewire";
import { findKind, kinds } from "kubewire/scheme";
import { beforeAll, describe, expect, it } from "vitest";
import { kindsIn } from "../../src/generator/model/queries.js";
import { pinnedFacts, pinnedModel } from "../support/model.js";
import { generateProtobufEs, generateTsProto, protobufjsRoot } from "../support/peer-codecs.js";
import { scratchFolders } from "../support/scratch.js";
import { bare, envelope } from "../support/wire.js";
import { objectArbitraries } from "./arbitraries.js";

const seed = Number(process.env.KUBEWIRE_SEED ?? 20270102);
const effort = Number(process.env.KUBEWIRE_EFFORT ?? 1);
const model = pinnedModel();
const { packages } = pinnedFacts();
const arbitraryOf = objectArbitraries(model);
const cases = model.modules.flatMap(({ path, declarations }) =>
  kindsIn(declarations).map((struct) => {
    const { apiVersion, kind } = struct.kind!.facts;
    const owner = packages.find(({ importPath }) => importPath.endsWith(`/${path}`))!;
    return { name: `${path} ${kind}`, kind: findKind(apiVersion, kind) as any, objects: arbitraryOf(struct), owner };
  }),
);

it("covers every kind in the scheme", () => {
  expect(new Set(cases.map(({ kind }) => kind))).toEqual(new Set(kinds));
  expect(cases).toHaveLength(kinds.length);
});

it.each(cases)("$name round-trips through both codecs and clone", ({ kind, objects }) => {
  const roundTrips = fc.property(objects, (object) => {
    const bytes = kind.toProtobuf(object);
    assert.deepEqual(kind.toProtobuf(clone(kind.fromProtobuf(bytes))), bytes);
    assert.deepEqual(kind.fromProtobuf(bytes), object);
    assert.deepEqual(kind.fromJson(kind.toJson(object)), object);
  });
  fc.assert(roundTrips, { seed, numRuns: 8 * effort, endOnFailure: true });
});

it.each(cases)("$name with mutated bytes gives a whole object or a DecodeError", ({ kind, objects }) => {
  const [bytes] = fc.sample(objects, { seed, numRuns: 1 }).map(kind.toProtobuf) as Uint8Array[];
  const edit = fc.tuple(fc.nat(bytes.length - 1), fc.nat(2), fc.uint8Array({ maxLength: 2 }));
  const survives = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
    const mutated = edits.reduce(
      (all, [at, removed, inserted]) =>
        Buffer.concat([all.subarray(0, at), inserted, all.subarray(at + (removed ? inserted.length : 1))]),
      bytes,
    );
    let object;
    try {
      object = kind.fromProtobuf(mutated);
    } catch (error) {
      return error instanceof DecodeError;
    }
    return JSON.stringify(object).startsWith("{");
  });
  fc.assert(survives, { seed, numRuns: 60 * effort });
});

describe("codecs generated from our descriptor set", () => {
  const folder = scratchFolders()();
  const root = protobufjsRoot();
  beforeAll(() => {
    expect(generateProtobufEs(join(folder, "es"))).toBe(packages.length);
    expect(generateTsProto(join(folder, "ts"), ",forceLong=string,noDefaultsForOptionals=true")).toBe(packages.length);
    buildSync({
      entryPoints: [join(folder, "ts/**/*.ts")],
      outdir: folder,
      outbase: folder,
      format: "esm",
      tsconfigRaw: {},
    });
  }, 300_000);
  // Node loads these megabytes of code far sooner than vitest, which would transform them first.
  const load = createRequire(import.meta.url);

  // They write in their own field order, and so also test the decoder on that.
  it.each(cases)("read and rewrite $name without loss", ({ kind, objects, owner }) => {
    const schema = load(join(folder, "es", owner.importPath, "generated_pb.js"))[`${kind.kind}Schema`];
    const tsProto = load(join(folder, "ts", owner.importPath, "generated.js"))[kind.kind];
    const reflected = root.lookupType(`.${owner.package}.${kind.kind}`);
    const rewriters = {
      "protobuf-es": (bytes: Uint8Array) => toBinary(schema, fromBinary(schema, bytes, { readUnknownFields: false })),
      "ts-proto": (bytes: Uint8Array) => tsProto.encode(tsProto.decode(bytes)).finish(),
      protobufjs: (bytes: Uint8Array) => reflected.encode(reflected.decode(bytes)).finish(),
    };
    for (const object of fc.sample(objects, { seed, numRuns: 2 * effort })) {
      for (const [peer, rewrite] of Object.entries(rewriters)) {
        const rewritten = envelope(kind.apiVersion, kind.kind, rewrite(bare(kind.toProtobuf(object))));
        expect(kind.fromProtobuf(rewritten), peer).toEqual(object);
      }
    }
  });
});
