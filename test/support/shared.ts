import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { sharedFolder } from "../../scripts/tools.js";

export const sharedPath = (path: string) => join(sharedFolder, path);

export function readShared(path: string): Buffer {
  const content = readFileSync(sharedPath(path));
  return path.endsWith(".gz") ? gunzipSync(content) : content;
}
