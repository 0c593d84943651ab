const crypto = require("crypto");
const { Readable } = require("stream");
const { pipeline } = require("stream/promises");
const { promisify } = require("util");

module.exports = async (print) => {
  const names = ["md5", "sha1", "sha224", "SHA-256", "RSA-SHA256", "sha384", "sha512", "sha512-256", "sha3-256"];
  for (const name of [...names, "ripemd160", "blake2b512", "blake2s256"]) {
    const hash = crypto
      .createHash(name)
      .update("é\ud800")
      .update("ff00", "hex")
      .update(new Uint16Array([1, 2]));
    print(name, hash.copy().update("more").digest("base64url"), hash.digest());
    print(crypto.createHmac(name, "k".repeat(200)).update("text").digest("hex"));
  }
  print(crypto.hash("sha1", "a"), crypto.createHmac("sha256", crypto.createSecretKey("00", "hex")).digest("hex"));

  const piped = crypto.createHash("sha256");
  await pipeline(Readable.from(["a", "b"]), piped);
  const written = crypto.createHash("md5").setEncoding("hex");
  written.end("a");
  print(piped.digest("hex"), written.read());

  print(
    crypto.pbkdf2Sync("password", "salt", 1000, 70, "sha512"),
    await promisify(crypto.pbkdf2)("", "", 1, 8, "sha1"),
  );
  print(Buffer.from(crypto.hkdfSync("sha256", "key", "salt", "info", 42)));
  print(crypto.scryptSync("password", "salt", 32), await promisify(crypto.scrypt)("a", "b", 8, { N: 16, r: 2, p: 3 }));
  print(
    crypto.timingSafeEqual(Buffer.from("ab"), Buffer.from("ab")),
    crypto.timingSafeEqual(Buffer.of(1), Buffer.of(2)),
  );

  const mistakes = [
    () => crypto.createHash("no such hash"),
    () => crypto.createHmac("no such hash", "key"),
    () => crypto.createHash("sha1").update(1),
    () => piped.update("late"),
    () => crypto.timingSafeEqual(Buffer.of(1), Buffer.of()),
    () => crypto.scryptSync("a", "b", 8, { N: 2 ** 20 }),
    () => crypto.scryptSync("a", "b", 8, { N: 1000 }),
    () => crypto.pbkdf2Sync("a", "b", 0, 8, "sha1"),
    () => crypto.randomBytes(-1),
    () => crypto.randomInt(5, 5),
    () => crypto.getRandomValues(new Float32Array(1)),
    () => crypto.getRandomValues(new Uint8Array(65537)),
  ];
  for (const mistake of mistakes) {
    try {
      print(mistake());
    } catch (error) {
      print(String(mistake), error.name, error.code);
    }
  }
};
