// Reads and writes asymmetric keys in PEM and DER: PKCS #1, PKCS #8, SEC 1, SPKI, and the key of a certificate.

import { Buffer } from "node:buffer";
import { invalidValue, withCode } from "../argument-errors";
import { unsupported } from "../unsupported";
import * as der from "./der";
import { bytesOfField, CURVES, fieldOf, type Jwk, pointOf, PRIVATE_FIELDS, PUBLIC_FIELDS } from "./jwk";
import { noteIfPlaceholder } from "./placeholders";

const curves = () => require("./curves") as typeof import("./curves");

/** Object identifiers, in hex. */
const RSA = "2a864886f70d010101";
const ELLIPTIC_CURVE = "2a8648ce3d0201";

const RSA_FIELDS = [...PUBLIC_FIELDS.RSA, ...PRIVATE_FIELDS.RSA];

/** Finds the blocks of PEM that hold keys, and passes over others, such as a curve's parameters. */
const PEM_BLOCK = /-----BEGIN ((?:[A-Z]+ )*(?:KEY|CERTIFICATE))-----([^]*?)-----END \1-----/g;

function rsaKey(numbers: der.Element[], fields: string[]): Jwk {
  const values = fields.map((field, index) => [field, fieldOf(der.withoutLeadingZeros(numbers[index].body))]);
  return { kty: "RSA", ...Object.fromEntries(values) };
}

/** "RSA", or the curve, that an algorithm's identifier and its parameter name. */
function kindNamed(identifiers: der.Element[]): string {
  const [first, second] = identifiers.map(({ body }) => body.toString("hex"));
  if (first === RSA) {
    return "RSA";
  }
  const wanted = first === ELLIPTIC_CURVE ? second : first;
  const curve = Object.keys(CURVES).find((name) => CURVES[name].identifier === wanted);
  if (!curve) {
    throw unsupported(`use a key other than one of RSA, ${Object.keys(CURVES).join(", ")}`);
  }
  return curve;
}

function readSpki([algorithm, key]: der.Element[]): Jwk {
  const kind = kindNamed(der.elementsIn(algorithm.body));
  const bytes = key.body.subarray(1);
  return kind === "RSA" ? rsaKey(der.sequenceIn(bytes), PUBLIC_FIELDS.RSA) : curves().keyAtPoint(kind, bytes);
}

function readSec1([, secret, ...optional]: der.Element[], knownCurve?: string): Jwk {
  const field = (tag: number) => der.elementsIn(optional.find((element) => element.tag === tag)?.body ?? Buffer.of());
  const point = field(der.FIELD_1)[0]?.body.subarray(1);
  return curves().keyWithSecret(knownCurve ?? kindNamed(field(der.FIELD_0)), secret.body, point);
}

function readPkcs8([, algorithm, key]: der.Element[]): Jwk {
  const kind = kindNamed(der.elementsIn(algorithm.body));
  const [inner] = der.elementsIn(key.body);
  if (kind === "RSA") {
    return rsaKey(der.elementsIn(inner.body).slice(1), RSA_FIELDS);
  }
  return inner.tag === der.SEQUENCE
    ? readSec1(der.elementsIn(inner.body), kind)
    : curves().keyWithSecret(kind, inner.body);
}

function readCertificate([signed]: der.Element[]): Jwk {
  // After the optional version come the serial number, the algorithm, the issuer, the dates and the subject.
  const fields = der.elementsIn(signed.body).filter(({ tag }) => tag !== der.FIELD_0);
  return readSpki(der.elementsIn(fields[5].body));
}

/** The formats differ in the types of their first two elements. */
function readDer(bytes: Buffer): Jwk {
  const elements = der.sequenceIn(bytes);
  const startsWith = (first: number, second: number) => elements[0].tag === first && elements[1].tag === second;
  if (startsWith(der.INTEGER, der.INTEGER)) {
    return elements.length === 2 ? rsaKey(elements, PUBLIC_FIELDS.RSA) : rsaKey(elements.slice(1), RSA_FIELDS);
  }
  if (startsWith(der.INTEGER, der.OCTET_STRING)) {
    return readSec1(elements);
  }
  if (startsWith(der.INTEGER, der.SEQUENCE)) {
    return readPkcs8(elements);
  }
  if (startsWith(der.SEQUENCE, der.OCTET_STRING)) {
    throw encryptedKey();
  }
  return startsWith(der.SEQUENCE, der.SEQUENCE) ? readCertificate(elements) : readSpki(elements);
}

function encryptedKey(): Error {
  return unsupported("use a key that is encrypted with a passphrase (openssl pkey writes one without)");
}

export function unreadableKey(): Error {
  return withCode(new Error("error:1E08010C:DECODER routines::unsupported"), "ERR_OSSL_UNSUPPORTED");
}

function derInPem(text: string, wantsPrivate: boolean): Buffer {
  for (const [, label, body] of text.matchAll(PEM_BLOCK)) {
    if (body.includes("ENCRYPTED")) {
      throw encryptedKey();
    }
    if (!wantsPrivate || label.includes("PRIVATE")) {
      return Buffer.from(body, "base64");
    }
  }
  throw unreadableKey();
}

export function readKey(bytes: Buffer, format: string, wantsPrivate: boolean): Jwk {
  noteIfPlaceholder(bytes);
  const encoded = format === "der" ? bytes : derInPem(bytes.toString("latin1"), wantsPrivate);
  try {
    return readDer(encoded);
  } catch (error) {
    // A structure that is cut short fails in whatever reads its missing part. A refusal has a code of its own.
    const isRefusal = (error as NodeJS.ErrnoException).code === "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM";
    throw isRefusal ? error : unreadableKey();
  }
}

function identifier(hex: string): Buffer {
  return der.element(der.IDENTIFIER, Buffer.from(hex, "hex"));
}

function version(number: number): Buffer {
  return der.integer(Buffer.of(number));
}

function algorithmOf(jwk: Jwk): Buffer {
  if (jwk.kty === "RSA") {
    return der.element(der.SEQUENCE, identifier(RSA), der.element(der.NULL));
  }
  const curve = identifier(CURVES[jwk.crv].identifier);
  return jwk.kty === "EC"
    ? der.element(der.SEQUENCE, identifier(ELLIPTIC_CURVE), curve)
    : der.element(der.SEQUENCE, curve);
}

function writePkcs1(jwk: Jwk): Buffer {
  const numbers = (jwk.d ? RSA_FIELDS : PUBLIC_FIELDS.RSA).map((field) => der.integer(bytesOfField(jwk[field])));
  return der.element(der.SEQUENCE, ...(jwk.d ? [version(0)] : []), ...numbers);
}

function writeSec1(jwk: Jwk, namesCurve: boolean): Buffer {
  const secret = der.element(der.OCTET_STRING, bytesOfField(jwk.d));
  const curve = namesCurve ? [der.element(der.FIELD_0, identifier(CURVES[jwk.crv].identifier))] : [];
  return der.element(der.SEQUENCE, version(1), secret, ...curve, der.element(der.FIELD_1, der.bitString(pointOf(jwk))));
}

function writePkcs8(jwk: Jwk): Buffer {
  let key;
  if (jwk.kty === "RSA") {
    key = writePkcs1(jwk);
  } else if (jwk.kty === "EC") {
    key = writeSec1(jwk, false);
  } else {
    key = der.element(der.OCTET_STRING, bytesOfField(jwk.d));
  }
  return der.element(der.SEQUENCE, version(0), algorithmOf(jwk), der.element(der.OCTET_STRING, key));
}

function writeSpki(jwk: Jwk): Buffer {
  return der.element(der.SEQUENCE, algorithmOf(jwk), der.bitString(jwk.kty === "RSA" ? writePkcs1(jwk) : pointOf(jwk)));
}

function writeDer(jwk: Jwk, type?: string): [label: string, bytes: Buffer] {
  if (type === "pkcs1" && jwk.kty === "RSA") {
    return [jwk.d ? "RSA PRIVATE KEY" : "RSA PUBLIC KEY", writePkcs1(jwk)];
  }
  if (type === "sec1" && jwk.kty === "EC" && jwk.d) {
    return ["EC PRIVATE KEY", writeSec1(jwk, true)];
  }
  if (type === "pkcs8" && jwk.d) {
    return ["PRIVATE KEY", writePkcs8(jwk)];
  }
  if (type === "spki" && !jwk.d) {
    return ["PUBLIC KEY", writeSpki(jwk)];
  }
  throw invalidValue("options.type", type);
}

export function writeKey(jwk: Jwk, options: { format?: string; type?: string; cipher?: string }): Buffer | string {
  if (options.cipher) {
    throw unsupported("encrypt a key with a passphrase");
  }
  const [label, bytes] = writeDer(jwk, options.type);
  if (options.format === "der") {
    return bytes;
  }
  if (options.format !== "pem") {
    throw invalidValue("options.format", options.format);
  }
  return `-----BEGIN ${label}-----\n${bytes.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}
