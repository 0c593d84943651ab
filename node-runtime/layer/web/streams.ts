// The web's streams. They are large and slow, so nothing loads them until a program asks for one.

import { ReadableStream } from "web-streams-polyfill";

export * from "web-streams-polyfill";

/** Whether anything has been read from a stream, or it was cancelled. The standard has no public way to ask. */
export function isDisturbed(stream: ReadableStream): boolean {
  return Boolean((stream as { _disturbed?: boolean })._disturbed);
}

// `node:stream` asks a stream about its state through these symbols.
const STATE_GETTERS: Record<string, (stream: { _state: string; _disturbed: boolean }) => boolean> = {
  "nodejs.stream.disturbed": (stream) => stream._disturbed,
  "nodejs.stream.errored": (stream) => stream._state === "errored",
  "nodejs.stream.readable": (stream) => stream._state === "readable",
};
for (const [name, getter] of Object.entries(STATE_GETTERS)) {
  Object.defineProperty(ReadableStream.prototype, Symbol.for(name), {
    get() {
      return getter(this);
    },
  });
}
