const crypto = require("crypto");

module.exports = async (print) => {
  const text = "é€😀 and then enough text for several blocks of sixteen bytes";
  const ciphers = [
    ["aes-256-gcm", 32, 12],
    ["aes-128-gcm", 16, 16],
    ["aes-256-cbc", 32, 16],
    ["aes192", 24, 16],
    ["AES-128-CTR", 16, 16],
    ["aes-128-ecb", 16, 0],
    ["chacha20-poly1305", 32, 12],
  ];
  for (const [name, keyLength, vectorLength] of ciphers) {
    const start = (create) => create(name, Buffer.alloc(keyLength, 7), Buffer.alloc(vectorLength, 255));
    const authenticates = /gcm|poly/.test(name);
    const cipher = start(crypto.createCipheriv);
    if (authenticates) {
      cipher.setAAD(Buffer.from("header"));
    }
    const pieces = [
      cipher.update(text, "utf8", "base64"),
      cipher.update(text, "utf8", "base64"),
      cipher.final("base64"),
    ];
    print(name, pieces, authenticates && cipher.getAuthTag());

    for (const change of [0, 1]) {
      const sealed = Buffer.from(pieces.join(""), "base64");
      sealed[sealed.length - 1] ^= change;
      const decipher = start(crypto.createDecipheriv);
      if (authenticates) {
        decipher.setAAD(Buffer.from("header")).setAuthTag(cipher.getAuthTag());
      }
      try {
        const parts = [sealed.subarray(0, 3), sealed.subarray(3, 32), sealed.subarray(32)];
        print(
          parts.map((part) => decipher.update(part, null, "utf8")),
          decipher.final("utf8"),
        );
      } catch (error) {
        print(error.message, error.code);
      }
    }
  }

  const key = Buffer.alloc(16);
  const unpadded = crypto.createCipheriv("aes-128-cbc", key, key).setAutoPadding(false);
  print(unpadded.update(key), unpadded.final());
  print(Buffer.concat(await crypto.createCipheriv("aes-128-cbc", key, key).end(text).toArray()));
  const mistakes = [
    () => crypto.createCipheriv("aes-256-cbc", key, key),
    () => crypto.createCipheriv("aes-128-cbc", key, "short"),
    () => crypto.createDecipheriv("aes-128-gcm", key, key).final(),
    () => crypto.createDecipheriv("aes-128-gcm", key, key).setAuthTag(Buffer.of(1)),
    () => crypto.createDecipheriv("aes-128-cbc", key, key).final(),
  ];
  for (const mistake of mistakes) {
    try {
      print(mistake());
    } catch (error) {
      print(error.message, error.code);
    }
  }
};
