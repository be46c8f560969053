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
  /**
   * The process's input, if the option `stdin` was set. Closing it ends the input. With `exec` and `tty`, closing it
   * sends Ctrl-D. A write waits for the process to take its input.
   */
  readonly stdin: WritableStream<Uint8Array | string>;
  /**
   * The process's output. The process waits once about 1 MiB is unread, so read the stream or cancel it. A browser
   * cannot hold output back, and keeps all unread output in memory.
   */
  readonly stdout: ReadableStream<Uint8Array<ArrayBuffer>>;
  /** The process's error output, which is empty with a terminal. Read it or cancel it, like `stdout`. */
  readonly stderr: ReadableStream<Uint8Array<ArrayBuffer>>;
  /**
   * The exit code. Rejects if the command could not start, or if the connection ended first. The streams then fail too,
   * after the output that did arrive. A quiet connection is pinged every 10 seconds, and counts as lost after a minute
   * without an answer. There are no pings while output is unread, or in a browser.
   *
   * With standard input open, except for `exec` with `tty`, the API server reports 0 if it loses the node. So after the
   * exit code 0, the client asks the node for an empty session, which runs nothing but shows in the audit log. This
   * promise rejects if the node is gone, or if the API server had over 1 MiB of input still to read. The client cannot
   * detect a node that came back at once, or unread input that fitted into the buffers on the way to the node.
   */
  readonly exited: Promise<number>;
  /** Tells the process the size of its terminal. */
  resize(size: TerminalSize): void;
  /** Disconnects. Kubernetes has no way to signal the process, so it may run on. */
  close(): void;
}

/** The options of `run`. */
export interface RunOptions extends ContainerOptions {
  /** The command's whole standard input. If a stream fails, the call rejects with the stream's error. */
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
  /**
   * Runs a command to its end, without a shell, and gives its output as text. An exit code above 0 is no error. A
   * command that cannot start is an `ApiError` with code 500.
   *
   * To use a user's text in a script, pass it as an argument: `["sh", "-c", 'grep -- "$1" app.log', "sh", text]`.
   */
  run(name: string, command: readonly string[], options?: RunOptions): Promise<RunResult>;
  /**
   * Starts a command, without a shell. `timeoutMs` limits only connecting. In a browser, the credentials must come from
   * `token` or from a proxy, since a browser's WebSocket cannot send a password or impersonate.
   */
  exec(name: string, command: readonly string[], options?: ExecOptions): Promise<RemoteProcess>;
  /**
   * Copies a file, or what a folder holds, into a container that has `sh` and `tar`. Needs Node.
   *
   * A file goes to the destination, or into it if that is a folder or ends with `/`. Missing folders are made, and
   * files of the same name are replaced. Files and new folders keep their modes and times, but not their owners or
   * set-user-ID bits. An existing folder keeps its own mode.
   *
   * If the source is a link, it is followed. Links inside a folder stay links. Sockets, pipes and devices are left out,
   * with a warning. A growing file over 64 KiB is copied up to the size that it had at the start. A name that is not
   * UTF-8 is refused.
   */
  copyTo(name: string, localPath: string, remotePath: string, options?: CopyOptions): Promise<void>;
  /**
   * Copies a file, or what a folder holds, out of a container that has `sh` and `tar`. Needs Node. Nothing is written
   * outside `localPath`, and nothing in it until the whole copy has arrived.
   *
   * It follows the rules of `copyTo`, with these additions:
   *
   * - It fails on a path that leads outside, on a folder where you have a file or a link, and on two names that would
   *   be the same on this machine.
   * - It leaves out a link that leads outside, with a warning.
   * - It replaces bytes of a name that are not UTF-8 with U+FFFD, with a warning.
   * - It warns about a file that was being written.
   * - It copies a file in `/proc` or `/sys`, but refuses a whole folder there.
   */
  copyFrom(name: string, remotePath: string, localPath: string, options?: CopyOptions): Promise<void>;
}

/** The method of a handle on pods that attaches to a container. */
export interface Attacher {
  /** Connects to a container's main process. It gets the pod first, to learn whether the container has a terminal. */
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
  /**
   * Listens on 127.0.0.1, and leads each connection to a port of the pod. Needs Node. It checks first that the pod
   * exists and that you may reach it. A connection that fails is reset, and the others go on.
   *
   * The protocol cannot tell the pod that a client has closed only its sending side. Such a client gets the pod's
   * answer until the pod has been silent for two seconds, and then its connection is reset. So a clean end always means
   * that the pod ended the connection.
   */
  portForward(name: string, port: number, options?: PortForwardOptions): Promise<Tunnel>;
}
