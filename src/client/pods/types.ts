import type { CallOptions } from "../transport/session.js";

export interface ContainerOptions extends CallOptions {
  /** Needed if the pod has several. */
  container?: string | undefined;
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

export interface ExecOptions extends ContainerOptions {
  /** Opens standard input. Without it, the command reads none. */
  stdin?: boolean | undefined;
  /** Gives the command a terminal, which joins its errors to `stdout`. */
  tty?: boolean | undefined;
}

/** A process in a container. */
export interface RemoteProcess {
  /** Closing it ends the process's input. */
  readonly stdin: WritableStream<Uint8Array | string>;
  /** As with a pipe, output that is not read holds the process up. Cancel a stream to drop it. */
  readonly stdout: ReadableStream<Uint8Array<ArrayBuffer>>;
  readonly stderr: ReadableStream<Uint8Array<ArrayBuffer>>;
  /** The exit code. Rejects if the command could not start, or if the connection ended first. */
  readonly exited: Promise<number>;
  resize(size: TerminalSize): void;
  /** Disconnects. Kubernetes has no way to signal the process, so it may run on. */
  close(): void;
}

export interface RunOptions extends ContainerOptions {
  /** The command's whole standard input. */
  input?: string | Uint8Array | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array> | undefined;
  /** More output than this, on either stream, is an error; 16 MiB by default. */
  maxOutputBytes?: number | undefined;
  /** The time allowed for the whole command. By default only connecting is limited. */
  timeoutMs?: number | undefined;
}

export interface RunResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface CopyOptions extends ContainerOptions {
  /** The time allowed for the whole copy. By default only connecting is limited. */
  timeoutMs?: number | undefined;
}

export interface Executor {
  /** Runs a command to its end, without a shell, and gives its output as text. An exit code above 0 is no error. */
  run(name: string, command: readonly string[], options?: RunOptions): Promise<RunResult>;
  /** Starts a command, without a shell. */
  exec(name: string, command: readonly string[], options?: ExecOptions): Promise<RemoteProcess>;
  /** Copies a file, or what a folder holds, into a container that has `sh` and `tar`. Needs Node. */
  copyTo(name: string, localPath: string, remotePath: string, options?: CopyOptions): Promise<void>;
  /** The reverse of `copyTo`. Nothing is written outside `localPath`, nor in it unless the whole copy has arrived. */
  copyFrom(name: string, remotePath: string, localPath: string, options?: CopyOptions): Promise<void>;
}

export interface Attacher {
  /** Connects to a container's main process. */
  attach(name: string, options?: ExecOptions): Promise<RemoteProcess>;
}

export interface PortForwardOptions extends CallOptions {
  /** By default a free one. */
  localPort?: number | undefined;
  /** Gets the error of each connection that fails. By default it goes to the client's `onWarning`. */
  onError?: ((error: Error) => void) | undefined;
}

export interface Tunnel {
  /** The port on 127.0.0.1. */
  readonly port: number;
  /** Stops listening, and drops the open connections. */
  close(): Promise<void>;
}

export interface PortForwarder {
  /** Listens on 127.0.0.1, and leads each connection to a port of the pod. Needs Node. */
  portForward(name: string, port: number, options?: PortForwardOptions): Promise<Tunnel>;
}
