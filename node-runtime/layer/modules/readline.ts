// Reading lines from a stream. There is no terminal, so nothing is edited and the cursor never moves.

import EventEmitter, { on } from "node:events";
import type { Readable, Writable } from "node:stream";
import { defineLazily } from "../lazy";
import { unsupported } from "../unsupported";

type Options = { input: Readable; output?: Writable };

class Interface extends EventEmitter {
  input: Readable;
  terminal = false;
  closed = false;
  private unfinishedLine = "";
  private followsCarriageReturn = false;
  private decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  constructor(options: Options | Readable) {
    super();
    this.input = "input" in options ? options.input : options;
    this.input.on("data", this.receive).on("end", this.finish);
    this.input.on("error", (error) => this.emit("error", error));
    this.input.resume();
  }

  private receive = (chunk: string | Uint8Array): void => {
    let text = typeof chunk === "string" ? chunk : this.decoder.decode(chunk, { stream: true });
    if (this.followsCarriageReturn && text.startsWith("\n")) {
      text = text.slice(1);
    }
    this.followsCarriageReturn = text.endsWith("\r");
    const lines = text.includes("\r") ? text.split(/\r\n|\r|\n/) : text.split("\n");
    lines[0] = this.unfinishedLine + lines[0];
    this.unfinishedLine = lines.pop()!;
    for (const line of lines) {
      this.emit("line", line);
    }
  };

  private finish = (): void => {
    if (this.unfinishedLine) {
      this.emit("line", this.unfinishedLine);
    }
    this.close();
  };

  close(): void {
    if (!this.closed) {
      this.closed = true;
      this.input.off("data", this.receive).off("end", this.finish).pause();
      this.emit("close");
    }
  }

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  setPrompt(): void {}

  prompt(): void {}

  question(): never {
    throw unsupported("ask a question at a terminal (node:readline)");
  }

  [Symbol.asyncIterator](): AsyncGenerator<string> {
    const events = on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of events) {
        yield line;
      }
    })();
  }
}

function moveNothing(...parameters: unknown[]): boolean {
  const callback = parameters.at(-1);
  if (typeof callback === "function") {
    process.nextTick(callback);
  }
  return true;
}

const readline = {
  Interface,
  createInterface: (options: Options) => new Interface(options),
  clearLine: moveNothing,
  clearScreenDown: moveNothing,
  cursorTo: moveNothing,
  moveCursor: moveNothing,
  emitKeypressEvents() {},
};
defineLazily(readline, { promises: () => require("node:readline/promises") });

export default readline;
