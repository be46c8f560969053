import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { download } from "../../net/download.js";
import { GeneratorError } from "../error.js";

/** Where a release's files come from, and where they are kept. */
export interface Source {
  release: string;
  /** A folder or base URL that holds `<release>/<file>`, in place of GitHub. */
  upstream?: string | undefined;
  cacheFolder: string;
  progress: (line: string) => void;
}

export const sha256 = (content: string): string => createHash("sha256").update(content).digest("hex");

/**
 * Gets one of a release's files and returns what `accept` makes of it. Only a file that was accepted stays in the
 * cache, so a bad download never outlives its run.
 */
export async function obtain<T>(
  { release, upstream, cacheFolder, progress }: Source,
  file: string,
  gitHubUrl: string,
  accept: (content: Buffer) => T | Promise<T>,
): Promise<T> {
  if (upstream && !/^https?:\/\//i.test(upstream)) {
    const path = join(upstream, release, file);
    if (!existsSync(path))
      throw new GeneratorError(`${path} is missing; KUBEWIRE_UPSTREAM must hold ${release}/${file}`);
    progress(`${file}: reading ${path}`);
    return accept(await readFile(path));
  }
  const url = upstream ? `${upstream.replace(/\/+$/, "")}/${release}/${file}` : gitHubUrl;
  const cached = join(cacheFolder, release, `${sha256(url).slice(0, 12)}-${file}`);
  if (existsSync(cached)) {
    progress(`${file}: cached`);
    try {
      return await accept(await readFile(cached));
    } catch {
      progress(`${file}: the cached copy is unusable`);
      await rm(cached, { force: true });
    }
  }
  const content = await download(url, (status) => progress(`${file}: ${status}`));
  const result = await accept(content);
  const partial = `${cached}.${randomUUID()}`;
  await mkdir(dirname(cached), { recursive: true });
  await writeFile(partial, content);
  await rename(partial, cached);
  return result;
}
