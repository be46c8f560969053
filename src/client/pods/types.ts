import type { CallOptions } from "../transport/session.js";

/** The options of every call that goes into a container. */
export interface ContainerOptions extends CallOptions {
  /**
   * A pod with several containers needs this, unless its annotation `kubectl.kubernetes.io/default-container` names
   * one.
   */
  container?: string | undefined;
}

/** The size of a terminal. `process.stdout` is one. */
export interface TerminalSize {
  /** The width, in characters. */
  columns: number;
  /** The height, in lines. */
  rows: number;
}

/** The options of `exec` and `attach`. */
export interface ExecOptions extends ContainerOptions {
  /** Opens standard input. Without it, the command reads none. */
  stdin?: boolean | undefined;
  /** Gives the command a terminal, which joins its errors to `stdout`. `attach` follows the container's own `tty`. */
  tty?: boolean | undefined;
}

/** A process in a container. */
export interface RemoteProcess {
  /** The process's input, if the option `stdin` was set. Closing it ends the input. */
  readonly stdin: WritableStream<Uint8Array | string>;
  /** The process's output. As with a pipe, the process waits while it is not read. Cancel the stream to drop it. */
  readonly stdout: ReadableStream<Uint8Array<ArrayBuffer>>;
  /** The process's error output, which is empty with a terminal. Read it or cancel it, like `stdout`. */
  readonly stderr: ReadableStream<Uint8Array<ArrayBuffer>>;
  /** The exit code. Rejects if the command could not start, or if the connection ended first. */
  readonly exited: Promise<number>;
  /** Tells the process the size of its terminal. */
  resize(size: TerminalSize): void;
  /** Disconnects. Kubernetes has no way to signal the process, so it may run on. */
  close(): void;
}

/** The options of `run`. */
export interface RunOptions extends ContainerOptions {
  /** The command's whole standard input. */
  input?: string | Uint8Array | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | undefined;
  /** More output than this, on either stream, is an error; 16 MiB by default. */
  maxOutputBytes?: number | undefined;
  /** The time allowed for the whole command. By default only connecting is limited. */
  timeoutMs?: number | undefined;
}

/** How a command ended, and what it printed. */
export interface RunResult {
  /** 0 for success. Any other code is a result too, not an error. */
  exitCode: number;
  /** The command's output, decoded as UTF-8. */
  stdout: string;
  /** The command's error output, decoded as UTF-8. */
  stderr: string;
}

/** The options of `copyTo` and `copyFrom`. */
export interface CopyOptions extends ContainerOptions {
  /** The time allowed for the whole copy. By default only connecting is limited. */
  timeoutMs?: number | undefined;
}

/** The methods of a handle on pods that run commands and copy files. */
export interface Executor {
  /** Runs a command to its end, without a shell, and gives its output as text. An exit code above 0 is no error. */
  run(name: string, command: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** Starts a command, without a shell. */
  exec(name: string, command: readonly string[], options?: ExecOptions): Promise<RemoteProcess>;
  /** Copies a file, or what a folder holds, into a container that has `sh` and `tar`. Needs Node. */
  copyTo(name: string, localPath: string, remotePath: string, options?: CopyOptions): Promise<void>;
  /**
   * Copies a file, or what a folder holds, out of a container that has `sh` and `tar`. Needs Node. Nothing is written
   * outside `localPath`, and nothing in it until the whole copy has arrived.
   */
  copyFrom(name: string, remotePath: string, localPath: string, options?: CopyOptions): Promise<void>;
}

/** The method of a handle on pods that attaches to a container. */
export interface Attacher {
  /** Connects to a container's main process. */
  attach(name: string, options?: ExecOptions): Promise<RemoteProcess>;
}

/** The options of `portForward`. */
export interface PortForwardOptions extends CallOptions {
  /** The port to listen on; by default a free one. */
  localPort?: number | undefined;
  /** Gets the error of each connection that fails. By default it goes to the client's `onWarning`. */
  onError?: ((error: Error) => void) | undefined;
}

/** A local port that leads to a pod's port. It keeps the process alive until it is closed. */
export interface Tunnel {
  /** The port on 127.0.0.1. */
  readonly port: number;
  /** Stops listening, and drops the open connections. */
  close(): Promise<void>;
}

/** The method of a handle on pods that forwards a port. */
export interface PortForwarder {
  /** Listens on 127.0.0.1, and leads each connection to a port of the pod. Needs Node. */
  portForward(name: string, port: number, options?: PortForwardOptions): Promise<Tunnel>;
}
