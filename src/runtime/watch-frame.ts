import { readRaw } from "./custom/embedded-json.js";
import { decode, finish } from "./wire/cursor.js";
import { begin, encode, end, putBinary, putBytes, putString } from "./wire/output.js";
import { readString } from "./wire/read.js";

// A frame is a four-byte length, then a WatchEvent without an envelope, whose object has one.

/** `object` is a view of `frame`. */
export function readWatchFrame(frame: Uint8Array): { type: string; object: Uint8Array | null } {
  return decode(frame, "sm", () => {
    const event = { type: readString(10), object: readRaw(18, (input, start, stop) => input.subarray(start, stop)) };
    finish();
    return event;
  });
}

/** One frame of a protobuf watch stream. `object` has its envelope. */
export function writeWatchFrame(type: string, object: Uint8Array): Uint8Array {
  const frame = encode(() => {
    putBinary("\0\0\0\0");
    putString(1, type);
    begin(2);
    begin(1);
    putBytes(object);
    end();
    end();
  });
  new DataView(frame.buffer).setUint32(0, frame.length - 4);
  return frame;
}
