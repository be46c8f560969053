// A process at the other end of a WebSocket. Mirrors `streamProtocolV4.stream` in client-go's tools/remotecommand/v4.go.
import { Status } from "kubewire/meta/v1";
import { KubewireError, typeName } from "kubewire/runtime";
import { unlessAborted } from "../../core/async/abort.js";
import { createChunkQueue, type ChunkQueue } from "../../core/streams/chunk-queue.js";
import { checkCount } from "../../core/input/options.js";
import { ConnectionError, errorFromStatus } from "../errors.js";
import type { OpenSocket } from "../transport/session.js";
import { sendOn, v5 } from "./channels.js";
import type { RemoteProcess } from "./types.js";

const channels = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 };

/** Ctrl-D. */
const endOfTerminalInput = Uint8Array.of(4);

export interface ProcessOptions {
  stdin: boolean;
  tty: boolean;
  /** Names the process in errors. */
  label: string;
  /** Throws if the success that the server has reported cannot be believed. */
  confirmSuccess: ((unsentBytes: number) => Promise<void>) | undefined;
}

/** Mirrors `errorDecoderV4.decode`. */
function exitCodeOf(message: Uint8Array, label: string): number {
  const status = Status.fromJson(message);
  if (status.status === "Success") return 0;
  const code = Number(status.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message);
  if (status.reason === "NonZeroExitCode" && code) return code;
  throw errorFromStatus({ code: 500, ...status }, label);
}

function readable(queue: ChunkQueue): RemoteProcess["stdout"] {
  let isCancelled = false;
  return new ReadableStream(
    {
      async pull(controller) {
        const chunk = await queue.read();
        if (isCancelled) return;
        if (chunk) controller.enqueue(chunk as Uint8Array<ArrayBuffer>);
        else controller.close();
      },
      cancel() {
        isCancelled = true;
        queue.discard();
      },
    },
    // A stream drops what it holds when it fails, so the queue does the holding.
    { highWaterMark: 0 },
  );
}

function bytesOf(chunk: unknown): Uint8Array {
  if (typeof chunk === "string") return new TextEncoder().encode(chunk);
  if (chunk instanceof Uint8Array) return chunk;
  throw new KubewireError(`standard input takes text or a Uint8Array, got ${typeName(chunk)}`);
}

function writable(
  socket: OpenSocket,
  { stdin, tty, label }: ProcessOptions,
  onLeft: (count: number) => void,
): RemoteProcess["stdin"] {
  return new WritableStream({
    async write(chunk) {
      if (!stdin) throw new KubewireError("standard input is not open; pass the option stdin");
      try {
        socket.closed.throwIfAborted();
        await sendOn(socket, channels.stdin, bytesOf(chunk), onLeft);
      } catch (error) {
        // The stream is now broken, so the process would wait for the end of its input for ever.
        socket.close(error);
        throw error;
      }
    },
    async close() {
      if (!stdin) return;
      if (socket.protocol === v5) return sendOn(socket, channels.close, Uint8Array.of(channels.stdin));
      if (tty) return sendOn(socket, channels.stdin, endOfTerminalInput);
      socket.close(new KubewireError(`the server cannot end standard input, which needs Kubernetes 1.30 (${label})`));
    },
    // Input that broke off must not pass for the whole.
    abort: (reason) => socket.close(reason),
  });
}

export function processOn(socket: OpenSocket, options: ProcessOptions): RemoteProcess {
  const { label, tty } = options;
  let unsentBytes = 0;
  let onRoom = (): void => {};
  const [stdout, stderr] = [createChunkQueue(() => onRoom()), createChunkQueue(() => onRoom())];
  const outputs = { [channels.stdout]: stdout, [channels.stderr]: stderr };

  async function receive(): Promise<number> {
    for (let message; (message = await socket.read());) {
      const [channel, content] = [message[0]!, message.subarray(1)];
      if (channel === channels.status && content.length > 0) return exitCodeOf(content, label);
      if (outputs[channel]?.push(content) === false)
        await unlessAborted(new Promise<void>((resolve) => (onRoom = resolve)), socket.closed);
    }
    throw new ConnectionError(`the connection ended before the command did (${label})`, "ECONNRESET");
  }

  async function finish(): Promise<number> {
    try {
      const exitCode = await receive();
      socket.close(new KubewireError(`the command has ended (${label})`));
      if (exitCode === 0) await options.confirmSuccess?.(unsentBytes);
      for (const queue of [stdout, stderr]) queue.end();
      return exitCode;
    } catch (error) {
      socket.close(error);
      for (const queue of [stdout, stderr]) queue.end({ error });
      throw error;
    }
  }

  const exited = finish();
  // The streams fail too, and a program may look only at them.
  exited.catch(() => {});
  return {
    stdin: writable(socket, options, (count) => (unsentBytes = count)),
    stdout: readable(stdout),
    stderr: readable(stderr),
    exited,
    resize({ columns, rows }) {
      if (!tty) throw new KubewireError("there is no terminal to resize; pass the option tty");
      checkCount("columns", columns);
      checkCount("rows", rows);
      // The server takes no further size after one that does not fit 16 bits.
      const size = { Width: Math.min(columns, 65535), Height: Math.min(rows, 65535) };
      void sendOn(socket, channels.resize, bytesOf(JSON.stringify(size)));
    },
    close: () => socket.close(new KubewireError(`the connection was closed by the program (${label})`)),
  };
}
