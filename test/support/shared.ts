import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { downloadedFolder, sharedFolder } from "../../scripts/tools.js";

/** A file or folder of the reference material. Guard its use with `has("shared")` or `has("upstream")`. */
export function sharedPath(path: string) {
  const downloaded = join(downloadedFolder, path);
  return existsSync(downloaded) ? downloaded : join(sharedFolder, path);
}

export function readShared(path: string): Buffer {
  const content = readFileSync(sharedPath(path));
  return path.endsWith(".gz") ? gunzipSync(content) : content;
}
