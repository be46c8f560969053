import { minorOf } from "../core/objects/names.js";
import { GeneratorError } from "./error.js";

const oldestMinor = 30;

/** Takes `1.33.1` or `v1.33.1`, and gives the former. */
export function parseRelease(text: string): string {
  const release = /^v?(1\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)$/.exec(text)?.[1];
  if (!release)
    throw new GeneratorError(`${JSON.stringify(text)} is not a Kubernetes release; give one such as 1.33.1`);
  if (minorOf(release) < oldestMinor) {
    throw new GeneratorError(`Kubernetes ${release} is not supported; the oldest is 1.${oldestMinor}`);
  }
  return release;
}
