import { withDefaultContainer, type ReadPod } from "../pods/containers.js";
import type { Session } from "../transport/session.js";
import type { LogOptions } from "./options.js";

/** A longer line is yielded in pieces, so that a log without line breaks cannot fill the memory. */
const maxLineLength = 2 ** 24;

export async function* readLog(
  session: Session,
  path: string,
  readPod: ReadPod,
  options: LogOptions,
): AsyncGenerator<string, void> {
  const { signal, timeoutMs, ...query } = options;
  const reply = await withDefaultContainer(readPod, options, (container) =>
    session.open({ method: "GET", path, query: { ...query, container }, accept: "*/*" }, { signal, timeoutMs }),
  );
  try {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    for (let isOpen = true; isOpen;) {
      const chunk = await reply.read();
      isOpen = chunk !== undefined;
      const text = decoder.decode(chunk, { stream: isOpen });
      if (text) yield text;
    }
  } finally {
    reply.close();
  }
}

export async function* splitLines(pieces: AsyncIterable<string>): AsyncGenerator<string, void> {
  let unfinished = "";
  for await (const piece of pieces) {
    const lines = piece.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.at(-1)!.length < maxLineLength ? lines.pop()! : "";
    for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
  }
  if (unfinished) yield unfinished;
}
