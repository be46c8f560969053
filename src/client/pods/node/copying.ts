// What `copyTo` and `copyFrom` share. Both run tar in the container, as kubectl's pkg/cmd/cp does. Paths reach their
// shell scripts only as arguments.
import { KubewireError } from "kubewire/runtime";
import { withinTime } from "../commands.js";
import type { PodRoute } from "../route.js";
import type { CopyOptions, RemoteProcess } from "../types.js";

/** Each script starts its output with one letter, which says what it has found. */
export const letterOf = (bytes: Uint8Array | undefined): string => String.fromCharCode(bytes?.[0] ?? 0);

export function checkPaths(...paths: string[]): void {
  if (paths.some((path) => typeof path !== "string" || path === ""))
    throw new KubewireError("a path to copy must be a string that is not empty");
}

/** Starts a relative path with `./`, so that no program takes it for an option. */
export const anchored = (remotePath: string): string => (remotePath.startsWith("/") ? remotePath : `./${remotePath}`);

export interface ScriptResult {
  exitCode: number;
  /** The lines of its error output. */
  messages: string[];
}

const maxMessagesLength = 2 ** 20;

export async function resultOf({ stderr, exited }: RemoteProcess): Promise<ScriptResult> {
  let printed = "";
  const decoder = new TextDecoder();
  for await (const chunk of stderr) {
    if (printed.length > maxMessagesLength) throw new KubewireError(`too many errors: ${printed.slice(0, 2000)}`);
    printed += decoder.decode(chunk, { stream: true });
  }
  return { exitCode: await exited, messages: printed.split("\n").filter(Boolean) };
}

export function checkSucceeded({ exitCode, messages }: ScriptResult): void {
  if (exitCode !== 0) throw new KubewireError(`${messages.join("\n").slice(0, 2000)} (exit code ${exitCode})`.trim());
}

/** Runs a copy within its time limit, and names the copy in any error. */
export async function copying(
  route: PodRoute,
  what: string,
  options: CopyOptions,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  try {
    await withinTime(route, options, work);
  } catch (cause) {
    options.signal?.throwIfAborted();
    const error = cause instanceof KubewireError ? cause : new KubewireError((cause as Error).message, { cause });
    // The closed client's error is shared by all its calls.
    if (error !== route.session.closed.reason) error.message = `cannot copy ${what}: ${error.message}`;
    throw error;
  }
}
