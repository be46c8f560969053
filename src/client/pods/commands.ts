import { KubewireError } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit, type ReadChunk } from "../../core/streams/chunks.js";
import { checkCount } from "../../core/input/options.js";
import { withDeadline } from "../../core/async/timing.js";
import { ApiError, ConnectionError } from "../errors.js";
import type { CallOptions } from "../transport/session.js";
import { v4, v5 } from "./channels.js";
import { processOn } from "./process.js";
import type { PodRoute } from "./route.js";
import type { ExecOptions, RemoteProcess, RunOptions, RunResult } from "./types.js";

/**
 * When the API server loses the node under a v5 connection, it reports success: `watchErrorStream` in client-go's
 * tools/remotecommand/errorstream.go takes an empty status for one. So the node is asked for a session without streams,
 * which runs nothing. A node that is there refuses it with 400.
 */
async function checkNodeIsThere({ session, request }: PodRoute, { container, signal }: ExecOptions): Promise<void> {
  try {
    (await session.upgrade({ ...request, query: { container }, protocols: [v4] }, { signal }, 0)).close();
  } catch (error) {
    signal?.throwIfAborted();
    // Any other answer proves nothing: a gateway may have its own way to refuse.
    if (!(error instanceof ApiError && error.message.includes("error dialing backend"))) return;
    const message = `the node was lost, so the command may not have finished: ${error.message}`;
    throw new ConnectionError(message, "ECONNRESET", { cause: error });
  }
}

async function start(
  route: PodRoute,
  command: readonly string[] | undefined,
  options: ExecOptions,
): Promise<RemoteProcess> {
  const { session, request, label } = route;
  const { container, stdin = false, tty = false } = options;
  // Only v4 tells a lost node from success. It serves unless the input has to end, which a terminal of our own can do.
  const protocols = stdin && !(tty && command) ? [v5, v4] : [v4];
  const query = { command, container, stdin, stdout: true, stderr: !tty, tty };
  const socket = await session.upgrade({ ...request, query, protocols }, options);
  const confirmSuccess = async (): Promise<void> =>
    socket.protocol === v5 ? checkNodeIsThere(route, options) : undefined;
  return processOn(socket, { stdin, tty, label, confirmSuccess });
}

export const attach = (route: PodRoute, options: ExecOptions): Promise<RemoteProcess> =>
  start(route, undefined, options);

export async function exec(route: PodRoute, command: readonly string[], options: ExecOptions): Promise<RemoteProcess> {
  // No error quotes an argument, which may be a password.
  if (!Array.isArray(command) || !command[0] || [...command].some((word) => typeof word !== "string"))
    throw new KubewireError('the command must be an array of strings, such as ["sh", "-c", "date"]');
  if (command.some((word) => /[\0\p{Surrogate}]/u.test(word)))
    throw new KubewireError("an argument cannot hold a NUL or half of a surrogate pair");
  return start(route, command, options);
}

/** For `run` and the copies, `timeoutMs` limits the whole. */
export function withinTime<T>(
  { label }: PodRoute,
  { timeoutMs = 0, signal }: CallOptions,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = (): Error => new ConnectionError(`not finished within ${timeoutMs} ms (${label})`, "ETIMEDOUT");
  return withDeadline(timeoutMs, late, signal, work);
}

/** A command may end without reading all its input, which is no fault. A source that fails ends the command. */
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

export async function run(route: PodRoute, command: readonly string[], options: RunOptions): Promise<RunResult> {
  const { container, input, maxOutputBytes = 2 ** 24 } = options;
  checkCount("maxOutputBytes", maxOutputBytes);
  const isData = typeof input === "string" || input instanceof Uint8Array;
  if (!isData && input !== undefined && !(input instanceof ReadableStream || Symbol.asyncIterator in Object(input)))
    throw new KubewireError("the input must be text, a Uint8Array or a stream");
  const tooMuch = (): Error =>
    new KubewireError(`the command printed more than ${maxOutputBytes} bytes; raise maxOutputBytes, or use exec`);
  const collect = (stream: ReadableStream<Uint8Array>): Promise<string> =>
    readText(withSizeLimit(chunkReader(stream), maxOutputBytes, tooMuch));

  return withinTime(route, options, async (signal) => {
    const process = await exec(route, command, { container, signal, stdin: input !== undefined });
    if (input !== undefined) void feed(process, input);
    const [exitCode, stdout, stderr] = await Promise.all([
      process.exited,
      collect(process.stdout),
      collect(process.stderr),
    ]);
    return { exitCode, stdout, stderr };
  });
}
