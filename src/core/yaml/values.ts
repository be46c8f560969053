import { EVENT_ID, getScalarValue, SCALAR_STYLE, type AliasEvent, type Event, type ScalarEvent } from "js-yaml";
import { fromExact, isRecord, setOwn, type Fields } from "kubewire/runtime";
import { resolvePlain, resolveTagged, type Scalar } from "./scalars.js";
import { maxAliasedValues, maxInputSize, maxNesting, nestedTooDeep, tooManyAliases, type Source } from "./source.js";

/** For each object and array, where its keys or items start in the text. */
export type Offsets = Map<unknown, Map<string | number, number>>;

export interface Root {
  value: unknown;
  offset: number;
}

/** Builds each document's value from the parser's events. An alias reads its anchor's events again. */
export function buildValues(source: Source, events: Event[], offsets?: Offsets): Root[] {
  const { text } = source;
  const anchors = new Map<string, number>();
  const aliasTargets = new Map<AliasEvent, number>();
  let next = 0;
  let aliasDepth = 0;
  let aliasOffset = 0;
  let aliasedValues = 0;
  let aliasedText = 0;
  let lastOffset = 0;
  let hasBigints = false;

  /** Where the next node starts. An empty one has no place of its own. */
  function peekOffset(): number {
    const event = events[next]!;
    const offset =
      event.type === EVENT_ID.SCALAR
        ? event.valueStart
        : event.type === EVENT_ID.ALIAS
          ? event.anchorStart
          : (event as { start: number }).start;
    return offset >= 0 ? (lastOffset = offset) : lastOffset;
  }

  function readScalar(event: ScalarEvent): Scalar {
    const content = getScalarValue(text, event);
    if (aliasDepth > 0 && (aliasedText += event.valueEnd - event.valueStart) > maxInputSize) {
      source.fail(aliasOffset, tooManyAliases);
    }
    if (event.tagStart < 0 && event.style !== SCALAR_STYLE.PLAIN) return content;
    const value =
      event.tagStart < 0 ? resolvePlain(content) : resolveTagged(text.slice(event.tagStart, event.tagEnd), content);
    if (value === undefined) source.fail(event.tagStart, "the value does not fit its tag");
    if (typeof value === "number" && !Number.isFinite(value)) source.fail(event.valueStart, "JSON has no such number");
    if (typeof value === "bigint") hasBigints = true;
    return value;
  }

  function readAlias(event: AliasEvent, depth: number): unknown {
    const target = aliasTargets.get(event) ?? anchors.get(text.slice(event.anchorStart, event.anchorEnd));
    if (target === undefined) source.fail(event.anchorStart, "the alias has no anchor before it");
    aliasTargets.set(event, target);
    const resume = next;
    if (aliasDepth++ === 0) aliasOffset = event.anchorStart;
    next = target;
    const value = readNode(depth);
    next = resume;
    aliasDepth--;
    return value;
  }

  function readSequence(depth: number): unknown[] {
    const items: unknown[] = [];
    const places = offsets?.set(items, new Map()).get(items);
    while (events[next]!.type !== EVENT_ID.POP) {
      places?.set(items.length, peekOffset());
      items.push(readNode(depth));
    }
    next++;
    return items;
  }

  /** As in kubectl, a merge overrides the keys above it, and the first of several merged mappings wins. */
  function merge(object: Fields, merged: unknown, offset: number): void {
    for (const other of Array.isArray(merged) ? merged.toReversed() : [merged]) {
      if (!isRecord(other)) source.fail(offset, "a merge key needs a mapping or a list of mappings");
      for (const key of Object.keys(other)) setOwn(object, key, other[key]);
      for (const [key, place] of offsets?.get(other) ?? []) offsets!.get(object)!.set(key, place);
    }
  }

  function readMapping(depth: number): Fields {
    const object: Fields = {};
    const places = offsets?.set(object, new Map()).get(object);
    while (events[next]!.type !== EVENT_ID.POP) {
      const offset = peekOffset();
      const { style, tagStart } = events[next] as ScalarEvent;
      const key = readNode(depth);
      if (typeof key === "object") source.fail(offset, "a key must be a string, a number or a boolean");
      if (key === "<<" && style === SCALAR_STYLE.PLAIN && tagStart < 0) merge(object, readNode(depth), offset);
      else {
        setOwn(object, String(key), readNode(depth));
        places?.set(String(key), offset);
      }
    }
    next++;
    return object;
  }

  function readNode(depth: number): unknown {
    const event = events[next++] as Extract<Event, { anchorStart: number }>;
    if (event.type === EVENT_ID.ALIAS) return readAlias(event, depth);
    if (aliasDepth > 0) {
      if (++aliasedValues > maxAliasedValues) source.fail(aliasOffset, tooManyAliases);
    } else if (event.anchorStart >= 0) anchors.set(text.slice(event.anchorStart, event.anchorEnd), next - 1);
    if (event.type === EVENT_ID.SCALAR) return readScalar(event);
    if (depth >= maxNesting) source.fail(aliasDepth > 0 ? aliasOffset : event.start, nestedTooDeep);
    return event.type === EVENT_ID.SEQUENCE ? readSequence(depth + 1) : readMapping(depth + 1);
  }

  const roots: Root[] = [];
  // Each document is its opening event, one node and a closing event.
  for (next = 1; next < events.length; next += 2) {
    anchors.clear();
    const offset = peekOffset();
    const value = readNode(0);
    if (value !== null) roots.push({ value: hasBigints ? fromExact(value) : value, offset });
  }
  return roots;
}
