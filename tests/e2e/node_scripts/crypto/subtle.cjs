module.exports = async (print) => {
  const { subtle } = crypto;
  const hex = (bytes) => Buffer.from(bytes).toString("hex");
  const nameOfFailure = (promise) => promise.then(() => "succeeded").catch((error) => error.name);
  const data = new TextEncoder().encode("some data");
  const secret = new Uint8Array(32).fill(9);
  const iv = secret.subarray(0, 16);
  print(hex(await subtle.digest("sha-256", data)), await nameOfFailure(subtle.digest("MD5", data)));

  const hmac = await subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-384" }, true, ["sign", "verify"]);
  const signature = await subtle.sign("HMAC", hmac, data);
  print(hmac instanceof CryptoKey, hmac.type, hmac.algorithm, hex(signature), await subtle.exportKey("jwk", hmac));
  print(await subtle.verify("HMAC", hmac, signature, data), await subtle.verify("HMAC", hmac, iv, data));

  const password = await subtle.importKey("raw", data, "PBKDF2", false, ["deriveKey"]);
  const derivation = { name: "PBKDF2", hash: "SHA-256", salt: iv, iterations: 10 };
  for (const algorithm of [
    { name: "AES-GCM", iv, additionalData: data, tagLength: 96 },
    { name: "AES-CBC", iv },
    { name: "AES-CTR", counter: iv, length: 64 },
  ]) {
    const key = await subtle.deriveKey(derivation, password, { name: algorithm.name, length: 256 }, false, [
      "encrypt",
      "decrypt",
    ]);
    const sealed = await subtle.encrypt(algorithm, key, data);
    print(
      hex(sealed),
      hex(await subtle.decrypt(algorithm, key, sealed)),
      await nameOfFailure(subtle.decrypt(algorithm, key, secret)),
    );
    print(await nameOfFailure(subtle.exportKey("raw", key)), await nameOfFailure(subtle.sign("HMAC", key, data)));
  }

  const material = await subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  print(hex(await subtle.deriveBits({ name: "HKDF", hash: "SHA-1", salt: iv, info: data }, material, 64)));
  const wrapping = await subtle.importKey("raw", secret, "AES-KW", false, ["wrapKey", "unwrapKey"]);
  const wrapped = await subtle.wrapKey("raw", hmac, wrapping, "AES-KW");
  const unwrapped = await subtle.unwrapKey("raw", wrapped, wrapping, "AES-KW", "AES-GCM", true, ["encrypt"]);
  print(hex(wrapped), await subtle.exportKey("jwk", unwrapped));

  for (const algorithm of [{ name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" }, { name: "Ed25519" }]) {
    const pair = await subtle.generateKey(algorithm, false, ["sign", "verify"]);
    const signed = await subtle.sign(algorithm, pair.privateKey, data);
    const imported = await subtle.importKey("raw", await subtle.exportKey("raw", pair.publicKey), algorithm, true, [
      "verify",
    ]);
    print(pair.privateKey.usages, imported.algorithm, signed.byteLength);
    print(await subtle.verify(algorithm, imported, signed, data), await subtle.verify(algorithm, imported, signed, iv));
  }
  for (const algorithm of [{ name: "ECDH", namedCurve: "P-256" }, { name: "X25519" }]) {
    const [one, other] = await Promise.all([1, 2].map(() => subtle.generateKey(algorithm, false, ["deriveBits"])));
    const agree = async (own, theirs) =>
      hex(await subtle.deriveBits({ ...algorithm, public: theirs.publicKey }, own.privateKey, 256));
    print((await agree(one, other)) === (await agree(other, one)));
  }
};
