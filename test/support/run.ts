import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

/** Runs a program to its end, whatever its exit code. */
export function run(program: string, args: string[], { cwd, env, input }: RunOptions = {}) {
  return new Promise<{ code: number | null; bytes: Buffer; stdout: string; stderr: string }>((done) => {
    const settings = {
      cwd,
      env: { ...process.env, ...env },
      encoding: "buffer",
      maxBuffer: 2 ** 28,
      timeout: 280_000,
    } as const;
    const child = execFile(program, args, settings, (_, bytes, stderr) =>
      done({ code: child.exitCode, bytes, stdout: bytes.toString(), stderr: stderr.toString() }),
    );
    child.stdin!.on("error", () => {}).end(input);
  });
}

/** Runs a program, and throws with its output unless it succeeds. */
export async function succeed(...args: Parameters<typeof run>) {
  const result = await run(...args);
  if (result.code !== 0) throw new Error(`${args[0]} ${args[1].join(" ")} failed:\n${result.stdout}${result.stderr}`);
  return result;
}

/** Runs one of the project's TypeScript entry points from source. */
export const runSource = (path: string, args: string[], options: RunOptions = {}) =>
  run(
    process.execPath,
    ["--import", pathToFileURL(resolve("node_modules/tsx/dist/loader.mjs")).href, resolve(path), ...args],
    {
      ...options,
      env: { TSX_TSCONFIG_PATH: resolve("tsconfig.json"), ...options.env },
    },
  );

/** The built command line, which starts four times as fast as its source. The global setup keeps it up to date. */
export const cliPath = resolve("dist/src/cli/main.js");

export const runCli = (args: string[], options?: RunOptions) => run(process.execPath, [cliPath, ...args], options);
