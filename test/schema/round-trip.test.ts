import { build } from "esbuild";
import fc from "fast-check";
import { assertRoundTrip, RoundTripError, validate } from "kubewire/schema";
import { describe, expect, test } from "vitest";
import { objectsOf } from "../../src/schema/round-trip/arbitrary.js";
import { crd, integer, kindsOf, list, object, objectsUnder, string, version } from "../crd/support.js";
import { has } from "../support/requirements.js";
import { sharedPath } from "../support/shared.js";
import { keywordCases, keywordsCrd } from "./keywords.js";

const count = { ...integer, minimum: 0 };
const shared = { tags: list(string, { nullable: true }), title: { ...string, pattern: "^(?i)[[:alpha:]]+$" } };
const oldTrack = object(
  { value: count, unit: { ...string, enum: ["seconds", "frames"] } },
  { required: ["value", "unit"] },
);
const newTrack = object(
  { seconds: count, frames: count },
  { oneOf: [{ required: ["seconds"] }, { required: ["frames"] }] },
);
const root = (track: object) => object({ spec: object({ ...shared, tracks: list(track) }) }, { required: ["spec"] });
const [New, Old] = kindsOf(
  crd({}, { kind: "Playlist", versions: [version("v1alpha1", root(oldTrack)), version("v1", root(newTrack))] }),
);

const mapTracks = (change: (track: any) => object) => (playlist: any) => ({
  ...playlist,
  spec: { ...playlist.spec, tracks: playlist.spec.tracks?.map(change) },
});
const up = mapTracks(({ value, unit }) => ({ [unit]: value }));
const down = mapTracks((track) =>
  "seconds" in track ? { value: track.seconds, unit: "seconds" } : { value: track.frames, unit: "frames" },
);
const withSpec = (change: (spec: any) => object) => (playlist: any) =>
  up({ ...playlist, spec: { ...playlist.spec, ...change(playlist.spec) } });

async function failureOf(there: (playlist: any) => any, options = {}): Promise<any> {
  const error = await assertRoundTrip(Old, New, there, down, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RoundTripError);
  return error;
}

test("exact converters pass in both directions", async () => {
  await expect(assertRoundTrip(Old, New, up, down)).resolves.toBeUndefined();
  await expect(assertRoundTrip(New, Old, down, async (playlist) => up(playlist))).resolves.toBeUndefined();
});

test.each([1, 2, 3])("a lossy converter is caught, with the smallest object (seed %i)", async (seed) => {
  const error = await failureOf(
    mapTracks(({ value, unit }) => ({ seconds: unit === "frames" ? Math.round(value / 25) : value })),
    { seed },
  );
  expect(error.original.spec).toEqual({ tracks: [{ value: 0, unit: "frames" }] });
  expect(Object.keys(error.original.metadata)).toEqual(["name"]);
  expect(error.converted.spec).toEqual({ tracks: [{ seconds: 0 }] });
  expect(error.message).toContain('spec.tracks[0].unit: was "frames", came back "seconds"');
});

test.each([
  [undefined, [], "was absent, came back []"],
  [undefined, null, "was absent, came back null"],
  [null, undefined, "was null, came back absent"],
  [null, [], "was null, came back []"],
  [[], undefined, "was [], came back absent"],
  [[], null, "was [], came back null"],
])("%j is told from %j", async (before, after, text) => {
  const error = await failureOf(
    withSpec(({ tags }) => ({ tags: JSON.stringify(tags) === JSON.stringify(before) ? after : tags })),
  );
  expect(error.differences).toEqual([{ path: "spec.tags", keys: ["spec", "tags"], before, after }]);
  expect(error.message).toContain(text);
});

test("what the other version's schema would prune is lost", async () => {
  const same = (playlist: any) => playlist;
  await expect(assertRoundTrip(Old, New, same, same)).rejects.toThrow(
    /spec.tracks\[0\].value: was 0, came back absent/,
  );
});

test("a converter that changes its input, drops metadata or throws is caught", async () => {
  expect((await failureOf((playlist) => (delete playlist.spec.title, up(playlist)))).differences[0].path).toBe(
    "spec.title",
  );
  const nameOnly = (playlist: any) => up({ ...playlist, metadata: { name: playlist.metadata.name } });
  expect((await failureOf(nameOnly)).differences[0].path).toMatch(/^metadata\./);
  const error = await failureOf(withSpec(({ tags }) => ({ tags: tags.slice() })));
  expect(error.cause).toBeInstanceOf(TypeError);
  expect(error.original.spec).toEqual({});
});

test("filter and samples narrow the objects", async () => {
  const lowerCase = withSpec(({ title }) => ({ title: title?.toLowerCase() }));
  await failureOf(lowerCase);
  await assertRoundTrip(Old, New, lowerCase, down, { samples: { "spec.title": ["a", "b"] } });
  await assertRoundTrip(Old, New, lowerCase, down, { filter: ({ spec }) => !spec.title });
  await expect(assertRoundTrip(Old, New, up, down, { samples: { "spec.titel": ["a"] } })).rejects.toThrow(
    /no field spec.titel/,
  );
});

test("it never passes, nor hangs, for want of objects", async () => {
  await expect(assertRoundTrip(Old, New, up, down, { filter: () => false })).rejects.toThrow(
    /could not make a valid Playlist/,
  );
  await expect(assertRoundTrip(Old, New, up, down, { runs: 0 })).rejects.toThrow(/at least 1/);
  const [kind] = kindsOf(crd(object({ a: { ...integer, minimum: 2, maximum: 1 } })));
  await expect(
    assertRoundTrip(
      kind,
      kind,
      (each) => each,
      (each) => each,
    ),
  ).rejects.toThrow(/valid value for spec.a/);
});

test("objects are made for every keyword", () => {
  const objects = fc.sample(objectsOf(kindsOf(keywordsCrd)[0]), { seed: 1, numRuns: 600 });
  expect(new Set(objects.flatMap(({ spec }) => Object.keys(spec ?? {})))).toEqual(new Set(Object.keys(keywordCases)));
});

describe.runIf(has("shared"))("real CRDs", () => {
  test("give valid objects of every served version", () => {
    for (const kind of kindsOf(...objectsUnder(process.env.KUBEWIRE_CRDS ?? sharedPath("crds")))) {
      const objects = fc.sample(objectsOf(kind), { seed: 1, numRuns: 20 });
      expect(
        objects.flatMap((each) => validate(kind, each, { status: "check", unknownFields: "report" }).issues),
      ).toEqual([]);
    }
  });
});

test("importing kubewire/schema does not load fast-check", async () => {
  const { metafile } = await build({
    entryPoints: ["src/schema/index.ts"],
    bundle: true,
    write: false,
    metafile: true,
    packages: "external",
    format: "esm",
  });
  const loaded = new Set(["src/schema/index.ts"]);
  for (const file of loaded)
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === "import-statement") loaded.add(path);
  expect(loaded).toContain("re2js");
  expect(loaded).not.toContain("fast-check");
});
