import { KubewireError } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit, type ReadChunk } from "../../core/streams/chunks.js";
import { checkCount } from "../../core/input/options.js";
import { follow } from "../../core/async/abort.js";
import { withDeadline } from "../../core/async/timing.js";
import { ConnectionError, isForbidden } from "../errors.js";
import type { CallOptions } from "../transport/session.js";
import { v4, v5 } from "./channels.js";
import { successCheckFor } from "./check-success.js";
import { findContainer, withDefaultContainer } from "./containers.js";
import { processOn } from "./process.js";
import type { PodRoute } from "./route.js";
import type { ExecOptions, RemoteProcess, RunOptions, RunResult } from "./types.js";

/** How the process is started or attached to. */
interface StartOptions extends ExecOptions {
  /** Set by a caller that learns of success from the output, and so needs no check of the exit code 0. */
  confirmsItself?: boolean;
}

async function start(
  route: PodRoute,
  command: readonly string[] | undefined,
  options: StartOptions,
): Promise<RemoteProcess> {
  const { session, request, label, readPod } = route;
  const { stdin = false, tty = false, signal } = options;
  // Only v5 can end the input, and only v4 tells a lost node from success. A terminal that we create can be sent Ctrl-D.
  const protocols = stdin && !(tty && command) ? [v5, v4] : [v4];
  return withDefaultContainer(readPod, options, async (container) => {
    const query = { command, container, stdin, stdout: true, stderr: !tty, tty };
    const socket = await session.upgrade({ ...request, query, protocols }, options);
    const needsCheck = socket.protocol === v5 && !options.confirmsItself;
    const confirmSuccess = needsCheck ? successCheckFor(route, socket, { container, signal }) : undefined;
    return processOn(socket, { stdin, tty, label, confirmSuccess });
  });
}

/** Whether there is a terminal was decided when the container started, and a runtime refuses a request that differs. */
export async function attach(route: PodRoute, options: ExecOptions): Promise<RemoteProcess> {
  const pod = await route.readPod(options).catch((error) => (isForbidden(error) ? undefined : Promise.reject(error)));
  const container = pod && findContainer(pod, options.container);
  if (!container) return start(route, undefined, options);
  const { name, tty = false } = container;
  const process = await start(route, undefined, { ...options, container: name, tty });
  if (tty || !options.tty) return process;
  route.session.warn(`the container ${name} has no terminal, so the option tty has no effect`);
  return { ...process, resize() {} };
}

export async function exec(route: PodRoute, command: readonly string[], options: StartOptions): Promise<RemoteProcess> {
  // No error quotes an argument, which may be a password.
  if (!Array.isArray(command) || !command[0] || [...command].some((word) => typeof word !== "string"))
    throw new KubewireError('the command must be an array of strings, such as ["sh", "-c", "date"]');
  if (command.some((word) => /[\0\p{Surrogate}]/u.test(word)))
    throw new KubewireError("an argument cannot hold a NUL or half of a surrogate pair");
  return start(route, command, options);
}

/** For `run` and the copies, `timeoutMs` limits the whole call, and not only connecting. */
export function withinTime<T>(
  { label }: PodRoute,
  { timeoutMs = 0, signal }: CallOptions,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeoutError = (): Error => new ConnectionError(`not finished within ${timeoutMs} ms (${label})`, "ETIMEDOUT");
  return withDeadline(timeoutMs, timeoutError, signal, work);
}

/** Sends `input` to a process, which may end without reading all of it. If the input fails, so does the process. */
export async function feed({ stdin }: RemoteProcess, input: NonNullable<RunOptions["input"]>): Promise<void> {
  // Not every browser's streams are iterable.
  if (input instanceof ReadableStream) return input.pipeTo(stdin).catch(() => {});
  const writer = stdin.getWriter();
  try {
    for await (const chunk of typeof input === "string" || input instanceof Uint8Array ? [input] : input)
      await writer.write(chunk);
    await writer.close();
  } catch (error) {
    await writer.abort(error);
  }
}

async function readText(read: ReadChunk): Promise<string> {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(await readAll(read));
}

/** `inputFailure` aborts if the input fails before it is read, so that the command is not started in vain. */
export async function run(
  route: PodRoute,
  command: readonly string[],
  options: RunOptions,
  inputFailure: AbortSignal,
): Promise<RunResult> {
  const { container, input, maxOutputBytes = 2 ** 24 } = options;
  checkCount("maxOutputBytes", maxOutputBytes);
  const isData = typeof input === "string" || input instanceof Uint8Array;
  if (!isData && input !== undefined && !(input instanceof ReadableStream || Symbol.asyncIterator in Object(input)))
    throw new KubewireError("the input must be text, a Uint8Array or a stream");
  if (input instanceof ReadableStream && input.locked) throw new KubewireError("the input is being read elsewhere");
  const tooMuch = (): Error =>
    new KubewireError(`the command printed more than ${maxOutputBytes} bytes; raise maxOutputBytes, or use exec`);
  const collect = (stream: ReadableStream<Uint8Array>): Promise<string> =>
    readText(withSizeLimit(chunkReader(stream), maxOutputBytes, tooMuch));

  async function runToEnd(signal: AbortSignal): Promise<RunResult> {
    const process = await exec(route, command, { container, signal, stdin: input !== undefined });
    if (input !== undefined) void feed(process, input);
    const [exitCode, stdout, stderr] = await Promise.all([
      process.exited,
      collect(process.stdout),
      collect(process.stderr),
    ]);
    return { exitCode, stdout, stderr };
  }

  const stopping = new AbortController();
  const release = follow(stopping, options.signal, inputFailure);
  return withinTime(route, { ...options, signal: stopping.signal }, runToEnd).finally(release);
}
