import { ConversionError, createConversionWebhook, type Webhook } from "kubewire/webhook";
import { Playlist, type PlaylistSpecTracksLength as Length } from "./generated/media.example.com/v1.js";
import {
  Playlist as AlphaPlaylist,
  type PlaylistSpecTracksLength as AlphaLength,
} from "./generated/media.example.com/v1alpha1.js";

const lengthToV1 = ({ value, unit }: AlphaLength): Length =>
  unit === "seconds" ? { seconds: value } : { frames: value };

function lengthToAlpha({ seconds, frames }: Length): AlphaLength {
  if (seconds !== undefined) return { value: seconds, unit: "seconds" };
  if (frames !== undefined) return { value: frames, unit: "frames" };
  throw new ConversionError("a track's length needs seconds or frames");
}

// The server converts before it validates, so even a required field may be missing.

export function toV1({ metadata, spec, status }: AlphaPlaylist): Playlist {
  const tracks = spec?.tracks?.map((track) => ({ ...track, length: track.length && lengthToV1(track.length) }));
  return { metadata, spec: spec && { ...spec, tracks }, status };
}

export function toAlpha({ metadata, spec, status }: Playlist): AlphaPlaylist {
  const tracks = spec?.tracks?.map((track) => ({ ...track, length: track.length && lengthToAlpha(track.length) }));
  return { metadata, spec: spec && { ...spec, tracks }, status };
}

export const convertPlaylists: Webhook = createConversionWebhook({
  hub: Playlist,
  versions: [Playlist, AlphaPlaylist],
  converters: { v1alpha1: { toHub: toV1, fromHub: toAlpha } },
});
