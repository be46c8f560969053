// The parser often stops some lines after a slip, with words that do not name it. This finds the common slips.
import { unrenderedTemplate } from "../core/input/place.js";
import { falseSpaces, nameFalseSpace } from "../core/input/spaces.js";
import { parseYamlText, ParseFault } from "./parse.js";

/** Descriptions hold `{{` too, so only a line that starts with it, or is next to the fault, counts. */
function findTemplate(lines: string[], faultLine: number): ParseFault | undefined {
  const line = lines
    .slice(0, faultLine + 1)
    .findLastIndex((text, at) => /^\s*\{\{-|^\{\{/.test(text) || (at >= faultLine - 1 && text.includes("{{")));
  if (line < 0) return undefined;
  const isHelm = /\{\{(-| *([.$]|(if|else|end|range|with|include|template|toYaml|tpl|required)\b))/.test(lines[line]!);
  const placeholder = 'this is an unrendered template; fill in the "{{ }}", or put the value in quotes';
  return new ParseFault("template", line, isHelm ? unrenderedTemplate : placeholder);
}

function findFence(lines: string[]): ParseFault | undefined {
  const line = lines.findIndex((text) => /^(```|~~~)/.test(text));
  if (line < 0) return undefined;
  return new ParseFault("syntax", line, "this is a Markdown code fence; keep only the YAML between the fences");
}

/** Editors allow such comments in JSON. A YAML parser takes them for text, and stops on that line or soon after. */
function findSlashComment(lines: string[], faultLine: number): ParseFault | undefined {
  const isComment = (text: string): boolean => /^\s*\/[/*]/.test(text);
  const line = lines.slice(0, faultLine + 1).findIndex(isComment);
  if (line < 0 || !parsesPast(lines.map((text) => (isComment(text) ? "" : text)).join("\n"), faultLine))
    return undefined;
  return new ParseFault("syntax", line, 'JSON has no comments, and those of YAML start with "#"');
}

/** Whether the parser gets past a line. */
function parsesPast(text: string, line: number): boolean {
  try {
    parseYamlText(text);
    return true;
  } catch (error) {
    if (!(error instanceof ParseFault)) throw error;
    return error.line > line;
  }
}

/** The indentation and dashes, the key, and the gap after the colon. A false space in a value does no harm. */
const leadOf = (line: string): string => /^[\s\u200b\u2060-]*(?:[^\s:#]+\s*:[\s\u200b\u2060]*)?/.exec(line)![0];

function findFalseSpace(lines: string[], faultLine: number): ParseFault | undefined {
  const nameAt = (text: string): string | undefined => nameFalseSpace(leadOf(text));
  const line = lines.slice(0, faultLine + 1).findLastIndex(nameAt);
  if (line < 0 || !parsesPast(lines.join("\n").replace(falseSpaces, " "), faultLine)) return undefined;
  return new ParseFault("syntax", line, `this line has ${nameAt(lines[line]!)}; replace it with a plain space`);
}

/** The slip behind a fault in one document's text, or else the fault itself. */
export function causeOf(fault: ParseFault, text: string): ParseFault {
  if (fault.code !== "syntax") return fault;
  const lines = text.split(/\r\n?|\n/);
  return (
    findFence(lines) ??
    findTemplate(lines, fault.line) ??
    findFalseSpace(lines, fault.line) ??
    findSlashComment(lines, fault.line) ??
    fault
  );
}
