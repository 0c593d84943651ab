const nodeCrypto = require("crypto");
const { promisify } = require("util");

module.exports = async (print) => {
  const many = (make) => new Set(Array.from({ length: 300 }, make));
  const uuids = many(() => crypto.randomUUID());
  const version4 = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;
  print(
    uuids.size,
    [...uuids].every((uuid) => version4.test(uuid)),
  );
  print([...many(() => nodeCrypto.randomInt(-2, 3))].sort(), await promisify(nodeCrypto.randomInt)(1));
  print(
    new Set(nodeCrypto.randomBytes(200_000).subarray(-20_000)).size,
    (await promisify(nodeCrypto.randomBytes)(3)).length,
  );
  print([...nodeCrypto.randomFillSync(new Float64Array(4), 1, 2)].map((number) => number !== 0));
  print(crypto.getRandomValues(new BigUint64Array(2)).includes(0n), crypto === nodeCrypto.webcrypto);
};
