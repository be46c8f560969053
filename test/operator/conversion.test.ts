import { assertRoundTrip, RoundTripError } from "kubewire/schema";
import { expect, test } from "vitest";
import { toAlpha, toV1 } from "../../examples/operator/conversion.js";
import { Playlist } from "../../examples/operator/generated/media.example.com/v1.js";
import { Playlist as AlphaPlaylist } from "../../examples/operator/generated/media.example.com/v1alpha1.js";
import { failure } from "../client/support.js";
import { runCli } from "../support/run.js";

test("the example's bindings are up to date", async () => {
  const args = ["crd", "examples/operator/playlist.crd.yaml", "--out", "examples/operator/generated", "--check"];
  expect(await runCli(args)).toMatchObject({ code: 0 });
});

test("the example's converters lose nothing in either direction", async () => {
  await expect(assertRoundTrip(AlphaPlaylist, Playlist, toV1, toAlpha)).resolves.toBeUndefined();
  await expect(assertRoundTrip(Playlist, AlphaPlaylist, toAlpha, toV1)).resolves.toBeUndefined();
});

test.each<[string, (spec: any) => unknown, object]>([
  [
    "turns frames into seconds",
    ({ tracks }) =>
      tracks?.forEach(
        (track: any) => (track.length = { seconds: track.length.seconds ?? Math.round(track.length.frames / 24) }),
      ),
    { path: "spec.tracks[0].length.unit", before: "frames", after: "seconds" },
  ],
  ["turns no tracks into []", (spec) => (spec.tracks ??= []), { path: "spec.tracks", after: [] }],
  ["drops empty tracks", (spec) => spec.tracks?.length || delete spec.tracks, { path: "spec.tracks", before: [] }],
])("the round-trip tester catches a converter that %s", async (_, spoil, difference) => {
  const lossy = (object: AlphaPlaylist) => {
    const converted = toV1(object);
    spoil(converted.spec);
    return converted;
  };
  const error = await failure(assertRoundTrip(AlphaPlaylist, Playlist, lossy, toAlpha));
  expect(error).toBeInstanceOf(RoundTripError);
  expect(error.differences).toContainEqual(expect.objectContaining(difference));
});
