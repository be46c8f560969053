// Child processes and their folder, which go away however this process ends.
import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubewireError } from "kubewire/runtime";
import type { Program } from "./binaries.js";

export interface Child {
  readonly pid: number | undefined;
  /** Throws, with the end of its log, if the program has ended. */
  checkRunning(): void;
  logTail(): string;
  kill(): Promise<void>;
}

export interface Sandbox {
  readonly folder: string;
  launch(program: Program, binary: string, args: string[]): Child;
  /** Ends every program and removes the folder. */
  close(): Promise<void>;
}

/** On Windows the system ends the children with their parent, unless they are detached. */
const needsWatchdog = process.platform !== "win32";

/** Each line lists the running programs. The input ends when this process does, even by SIGKILL. */
const watchdogScript = `
while read -r line; do pids=$line; done
if [ -n "$pids" ]; then kill -9 $pids; fi
command -p rm -rf "$1" || { command -p sleep 1; command -p rm -rf "$1"; }`;

/** Resolves however the child ends. It does not keep this process alive, so a forgotten server cannot hang a runner. */
function endOf(child: ChildProcess): Promise<string> {
  child.unref();
  return new Promise((resolve) => {
    child.on("error", ({ message }) => resolve(`could not run: ${message}`));
    child.on("exit", (code, signal) => resolve(`ended with ${signal ?? `code ${code}`}`));
  });
}

function startWatchdog(folder: string): { guard(pids: unknown[]): void; dismiss(): Promise<unknown> } {
  // Detached, so that it outlives a signal to the whole process group.
  const shell = spawn("/bin/sh", ["-c", watchdogScript, "kubewire-watchdog", folder], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const ended = endOf(shell);
  (shell.stdin as Socket).on("error", () => {}).unref?.();
  return {
    guard: (pids) => void shell.stdin.write(`${pids.join(" ")}\n`),
    dismiss() {
      shell.ref();
      shell.stdin.end();
      return ended;
    },
  };
}

export function createSandbox(): Sandbox {
  const folder = mkdtempSync(join(tmpdir(), "kubewire-cluster-"));
  const watchdog = needsWatchdog ? startWatchdog(folder) : undefined;
  const running = new Set<Child>();
  const tellWatchdog = (): void => watchdog?.guard([...running].map(({ pid }) => pid));
  let closing: Promise<void> | undefined;

  function launch(program: Program, binary: string, args: string[]): Child {
    if (closing) throw new KubewireError("the API server was stopped");
    const logFile = join(folder, `${program}.log`);
    const log = openSync(logFile, "a");
    // Out of Ctrl-C's reach, so that a program can still use the server while it shuts down.
    const spawned = spawn(binary, args, { detached: needsWatchdog, stdio: ["ignore", log, log] });
    closeSync(log);
    let ending: string | undefined;
    const ended = endOf(spawned).then((how) => {
      ending = how;
      running.delete(child);
      tellWatchdog();
    });
    const child: Child = {
      pid: spawned.pid,
      logTail: () => readFileSync(logFile, "utf8").slice(-2000),
      checkRunning() {
        if (closing) throw new KubewireError("the API server was stopped");
        if (ending) throw new KubewireError(`${program} ${ending}\n${child.logTail()}`.trim());
      },
      kill() {
        spawned.ref();
        if (spawned.pid) spawned.kill("SIGKILL");
        return ended;
      },
    };
    running.add(child);
    tellWatchdog();
    return child;
  }

  async function close(): Promise<void> {
    await Promise.all([...running].map((child) => child.kill()));
    await watchdog?.dismiss();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  return { folder, launch, close: () => (closing ??= close()) };
}
