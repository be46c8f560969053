import { cpSync } from "node:fs";
import { sharedResource } from "../support/resources.js";

/**
 * Turns an empty folder into a project with the release tarball installed, and returns the tarball's path. The
 * project is a copy: a run packs and installs only once.
 */
export async function copyInstalledProject(target: string) {
  const { folder, tarball } = await sharedResource<{ folder: string; tarball: string }>("installedProject");
  cpSync(folder, target, { recursive: true, verbatimSymlinks: true });
  return tarball;
}
