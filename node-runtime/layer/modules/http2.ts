// HTTP/2 needs a connection of the program's own, so this module can only be loaded and built upon.

import { Readable, Stream } from "node:stream";
import * as constants from "unenv/node/internal/http2/constants";
import { defineServer } from "../http/server";
import { unsupported } from "../unsupported";

const { createServer } = defineServer("http2", "request");

export default {
  Http2ServerRequest: class Http2ServerRequest extends Readable {},
  Http2ServerResponse: class Http2ServerResponse extends Stream {},
  constants: { ...constants },
  createServer,
  createSecureServer: createServer,
  sensitiveHeaders: Symbol("nodejs.http2.sensitiveHeaders"),
  connect(authority: unknown): never {
    throw unsupported(`open a raw connection to ${authority} (http2.connect)`);
  },
};
