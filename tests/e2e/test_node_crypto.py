"""`node:crypto` and the global `crypto` behave as Node's do, and each reads the other's keys and signatures."""

import json

import pytest
from harness.node import assert_as_in_node, connect_to_script, run_in_node, run_in_toolbay
from harness.node_scripts import script, scripts_in

KINDS = {
    "rsa": "'rsa', { modulusLength: 2048 }",
    "P-256": "'ec', { namedCurve: 'P-256' }",
    "P-521": "'ec', { namedCurve: 'secp521r1' }",
    "ed25519": "'ed25519'",
}

MAKE_KEY = """
    const { privateKey } = require('crypto').generateKeyPairSync(%s);
    print(privateKey.export({ type: 'pkcs8', format: 'pem' }));
"""

WITH_KEY = """
    const crypto = require('crypto');
    const pem = %s;
    const privateKey = crypto.createPrivateKey(pem);
    const publicKey = crypto.createPublicKey(pem);
    const data = Buffer.from('data');
    const pss = crypto.constants.RSA_PKCS1_PSS_PADDING;
    const ways = {
        rsa: [['sha256'], ['RSA-SHA512'], ['sha256', { padding: pss }], ['sha384', { padding: pss, saltLength: -1 }]],
        ec: [['sha256'], ['sha512', { dsaEncoding: 'ieee-p1363' }]],
        ed25519: [[null]],
    }[privateKey.asymmetricKeyType];
"""

DESCRIBE = """
    const extra = { rsa: [[privateKey, 'pkcs1'], [publicKey, 'pkcs1']], ec: [[privateKey, 'sec1']], ed25519: [] };
    for (const [key, type] of [[privateKey, 'pkcs8'], [publicKey, 'spki'], ...extra[privateKey.asymmetricKeyType]]) {
        const create = key.type === 'private' ? crypto.createPrivateKey : crypto.createPublicKey;
        const text = key.export({ type, format: 'pem' });
        const jwk = key.export({ format: 'jwk' });
        const forms = [text.replaceAll('\\n', '\\r\\n'), { key: jwk, format: 'jwk' }];
        forms.push({ key: key.export({ type, format: 'der' }), format: 'der', type });
        print(text, jwk, forms.map((form) => create(form).equals(key)), Object.values(key.asymmetricKeyDetails).join());
    }
    for (const bad of ['secret', pem.slice(0, 60) + pem.slice(-30), publicKey.export({ type: 'spki', format: 'pem' })]) {
        try { crypto.createPrivateKey(bad) } catch (error) { print(error.code) }
    }
"""

SIGN = "print(ways.map(([hash, options]) => crypto.sign(hash, data, { key: pem, ...options }).toString('hex')));"

VERIFY = """
    %s.forEach((signature, index) => {
        const [hash, options] = ways[index];
        const verify = (message, hex) => crypto.verify(hash, message, { key: publicKey, ...options }, Buffer.from(hex, 'hex'));
        print(verify(data, signature), verify(Buffer.from('other'), signature), verify(data, signature.slice(2)));
    });
"""


@pytest.mark.parametrize("name", scripts_in("crypto"))
def test_a_script_prints_what_it_does_under_node(bay, name):
    assert_as_in_node(connect_to_script(bay), script("crypto", name))


@pytest.mark.parametrize("kind", KINDS)
def test_keys_and_signatures_pass_between_node_and_the_runtime(bay, kind):
    client = connect_to_script(bay, 'limits.timeout = "5m"')

    def run_here(source):
        return run_in_toolbay(client, source)

    for maker, other in [(run_in_node, run_here), (run_here, run_in_node)]:
        [pem] = maker(MAKE_KEY % KINDS[kind])
        with_key = WITH_KEY % json.dumps(pem)
        assert_as_in_node(client, with_key + DESCRIBE)
        [signatures] = maker(with_key + SIGN)
        assert other(with_key + VERIFY % json.dumps(signatures)) == [[True, False, False]] * len(signatures)


def test_rsa_decrypts_what_node_encrypted_and_signs_as_a_stream(bay):
    with_key = WITH_KEY % json.dumps(run_in_node(MAKE_KEY % KINDS["rsa"])[0])
    [sealed] = run_in_node(
        with_key + "print(crypto.publicEncrypt({ key: pem, oaepHash: 'sha256' }, data).toString('hex'))"
    )
    source = f"""
        print(String(crypto.privateDecrypt({{ key: pem, oaepHash: 'sha256' }}, Buffer.from('{sealed}', 'hex'))));
        const signer = crypto.createSign('RSA-SHA256');
        signer.write('da');
        signer.end('ta');
        const signature = signer.sign(pem, 'base64');
        print(signature, crypto.createVerify('sha256').update(data).verify(publicKey, signature, 'base64'));
    """
    assert assert_as_in_node(connect_to_script(bay), with_key + source)[0] == "data"


def test_a_key_with_a_passphrase_is_refused_by_name(bay):
    export = "export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'x' })"
    [pem] = run_in_node(f"print(require('crypto').generateKeyPairSync('ed25519').privateKey.{export})")
    source = f"try {{ require('crypto').createPrivateKey({json.dumps(pem)}) }} catch (error) {{ print(error.message) }}"
    assert "cannot use a key that is encrypted with a passphrase" in run_in_toolbay(connect_to_script(bay), source)[0]


@pytest.mark.parametrize("use", ["createHmac('sha256', `AWS4${process.env.KEY}`)", "createPrivateKey(process.env.KEY)"])
def test_a_call_that_fails_after_signing_with_a_placeholder_says_so(bay, use):
    bay.env["REAL_KEY"] = "the real value"
    client = connect_to_script(
        bay, 'network = ["localhost"]\nsecrets.KEY = { env = "REAL_KEY", hosts = ["localhost"] }'
    )
    source = f"require('crypto').{use}; throw new Error('403')"
    result = client.request("tools/call", name="script", arguments={"source": source})
    assert "placeholder as a key" in "".join(block["text"] for block in result["content"])
