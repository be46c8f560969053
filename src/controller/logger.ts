import { KubewireError } from "kubewire/runtime";
import { callSafely } from "../core/input/options.js";

/** The details of a log message, by name. */
export type LogFields = Record<string, unknown>;

const levels = ["debug", "info", "warn", "error"] as const;

/** How important a log message is. */
export type LogLevel = (typeof levels)[number];

/** Where a manager logs; `console` fits. An error is passed as it is, in the field `error`. */
export interface Logger {
  /** Details for development, such as a conflict that will be retried. */
  debug(message: string, fields?: LogFields): void;
  /** Steps in the manager's life, such as becoming the leader. */
  info(message: string, fields?: LogFields): void;
  /** A problem that the manager works around. */
  warn(message: string, fields?: LogFields): void;
  /** A failed reconcile, or a failure that stops the manager. */
  error(message: string, fields?: LogFields): void;
}

const loggerOf = (write: (level: LogLevel, message: string, fields?: LogFields) => void): Logger => ({
  debug: (message, fields) => write("debug", message, fields),
  info: (message, fields) => write("info", message, fields),
  warn: (message, fields) => write("warn", message, fields),
  error: (message, fields) => write("error", message, fields),
});

/** No other property is printed, since another library's error may hold a request with its credentials. */
function describeError(error: Error, depth = 0): string {
  const own = error instanceof KubewireError ? error.message : (error.stack ?? String(error));
  return error.cause instanceof Error && depth < 5
    ? `${own}\ncaused by: ${describeError(error.cause, depth + 1)}`
    : own;
}

const printable = (_: string, value: unknown): unknown =>
  value instanceof Error ? describeError(value) : typeof value === "bigint" ? String(value) : value;

/** One line of JSON on standard error for each message. */
const jsonLogger: Logger = /* @__PURE__ */ loggerOf((level, message, fields) => {
  const head = { time: new Date().toISOString(), level, message };
  try {
    console.error(JSON.stringify({ ...head, ...fields, ...head }, printable));
  } catch {
    console.error(JSON.stringify({ ...head, note: "the fields cannot be printed as JSON" }));
  }
});

/** A logger that adds `common` to each message. It never throws, whatever the one underneath does. */
export const withFields = (logger: Logger, common: LogFields): Logger =>
  loggerOf((level, message, fields) => callSafely(() => logger[level](message, { ...common, ...fields })));

/** The manager's log, from its options. A logger of the user's gets every message unless a level is given. */
export function createLog(logger: Logger | undefined, lowest: LogLevel = logger ? "debug" : "info"): Logger {
  if (logger && levels.some((level) => typeof logger[level] !== "function")) {
    throw new KubewireError("a logger needs the functions debug, info, warn and error");
  }
  if (!levels.includes(lowest)) {
    throw new KubewireError(`logLevel must be one of ${levels.join(", ")}, got ${JSON.stringify(lowest)}`);
  }
  const log = withFields(logger ?? jsonLogger, {});
  return loggerOf((level, message, fields) => {
    if (levels.indexOf(level) >= levels.indexOf(lowest)) log[level](message, fields);
  });
}
