import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync, type Stats } from "node:fs";
import { join } from "node:path";
import { KubewireError } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit } from "../core/streams/chunks.js";
import { InputError, Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { maxInputSize, tooLarge } from "../yaml/limits.js";
import { parseManifests } from "../yaml/manifests.js";

export type Chunks = AsyncIterable<Buffer>;

const isUrl = (source: string): boolean => /^https?:\/\//i.test(source);

/** What messages call a file, a URL or `-`. Credentials and signed queries stay out of messages. */
export function nameOf(source: string): string {
  if (!isUrl(source)) return source === "-" ? "<stdin>" : source;
  if (!URL.canParse(source)) return "<URL>";
  const { origin, pathname } = new URL(source);
  return origin + pathname;
}

export const openInput = (file: string): Chunks =>
  file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 20 });

export const readLimited = (input: Chunks, maxBytes: number, refusal: () => Error): Promise<Uint8Array> =>
  readAll(withSizeLimit(chunkReader(input), maxBytes, refusal));

/** A file of YAML or JSON, up to the parser's limit. */
export async function readTextInput(file: string): Promise<Uint8Array> {
  const stats = file === "-" ? undefined : statSync(file);
  // A stream costs a millisecond, which adds up in a repository.
  if (stats?.isFile() && stats.size <= maxInputSize) return readFileSync(file);
  return readLimited(
    openInput(file),
    maxInputSize,
    () => new InputError("limit", new Position(nameOf(file)), tooLarge),
  );
}

/** A source that the user named, or a file in a folder. */
export interface FoundFile {
  path: string;
  /** A pipe, a socket or a device in a folder. Reading one may never end. */
  isSpecial?: boolean;
}

/** Undefined for a link that leads nowhere, or round in a circle. Reading it gives the cause. */
function targetOf(link: string): Stats | undefined {
  return existsSync(link) ? statSync(link) : undefined;
}

/** `seen` keeps a link to a folder from leading round in a circle. */
function filesUnder(folder: string, seen = new Set<string>()): FoundFile[] {
  const real = realpathSync(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((one, other) => (one.name < other.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? targetOf(path) : entry;
      if (target?.isDirectory()) return filesUnder(path, seen);
      return /\.(ya?ml|json)$/i.test(entry.name) ? [{ path, isSpecial: target?.isFile() === false }] : [];
    });
}

/** The YAML and JSON files in a folder and below it. Any other source stands for itself. */
export function filesOf(source: string): FoundFile[] {
  if (source === "-" || isUrl(source)) return [{ path: source }];
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) throw new InputError("unreadable", new Position(source), "no such file or folder");
  const files = stats.isDirectory() ? filesUnder(source) : [{ path: source }];
  if (files.length > 0) return files;
  throw new InputError("unreadable", new Position(source), "the folder has no .yaml, .yml or .json file");
}

/** Replaces each folder with the regular YAML and JSON files in it and below it. */
export function expandSources(sources: string[]): string[] {
  const files = sources.flatMap(filesOf).filter(({ isSpecial }) => !isSpecial);
  return [...new Set(files.map(({ path }) => path))];
}

/** The content of a file, of a URL or, for `-`, of standard input. */
export async function readSource(source: string): Promise<Uint8Array> {
  if (!isUrl(source)) return readTextInput(source);
  if (!URL.canParse(source)) throw new KubewireError("an input starts like a URL, but is not a valid one");
  const { download } = await import("../net/download.js");
  return download(source, () => {}, maxInputSize);
}

/** The objects in a file, at a URL or, for `-`, on standard input. */
export const readManifests = async (source: string): Promise<Manifest[]> =>
  parseManifests(await readSource(source), nameOf(source));
