// The host makes every TLS connection, with its own settings and roots.

import { defineServer } from "../http/server";
import { type Socket, TLSSocket } from "../http/socket";

class SecureContext {
  context = { addCACert(): void {} };
}

export default {
  ...defineServer("tls", "secureConnection"),
  SecureContext,
  TLSSocket,
  connect: (...parameters: unknown[]): Socket => new TLSSocket().connect(...parameters),
  createSecureContext: () => new SecureContext(),
  getCACertificates: (): string[] => [],
  getCiphers: (): string[] => [],
  rootCertificates: Object.freeze([]),
  CLIENT_RENEG_LIMIT: 3,
  CLIENT_RENEG_WINDOW: 600,
  DEFAULT_CIPHERS: "",
  DEFAULT_ECDH_CURVE: "auto",
  DEFAULT_MIN_VERSION: "TLSv1.2",
  DEFAULT_MAX_VERSION: "TLSv1.3",
};
