/** Whether an error only says that the signal aborted. Node's own functions wrap the reason. */
export const isAbortOf = (signal: AbortSignal, error: unknown): boolean =>
  signal.aborted && (error === signal.reason || (error as Error | undefined)?.cause === signal.reason);
