"""Libraries that reach deep into `node:fs` and `node:crypto` work as they do under Node."""

import json
import shutil

import pytest
from harness.node import assert_as_in_node, connect_to_script
from harness.node_scripts import CLIENT_PACKAGES

PACKAGES = ["graceful-fs", "sonic-boom", "atomic-sleep", "jose"]

SCRIPTS = {
    "graceful-fs": """
        const fs = require('graceful-fs').gracefulify(require('fs'));
        await new Promise((done) => fs.createWriteStream('file').end('text').on('close', done));
        print(await fs.createReadStream('file', 'utf8').toArray(), await require('util').promisify(fs.readdir)('.'));
    """,
    "sonic-boom": """
        for (const sync of [true, false]) {
            const log = new (require('sonic-boom'))({ dest: 'logs/a.log', mkdir: true, sync });
            log.write('é\\n');
            log.end();
            await require('events').once(log, 'close');
        }
        print(require('fs').readFileSync('logs/a.log', 'utf8'));
    """,
    "jose": """
        const jose = require('jose');
        for (const alg of ['PS256', 'ES256', 'EdDSA']) {
            const { publicKey, privateKey } = await jose.generateKeyPair(alg, { extractable: true });
            const signing = await jose.importPKCS8(await jose.exportPKCS8(privateKey), alg);
            const token = await new jose.SignJWT({ sub: alg }).setProtectedHeader({ alg }).sign(signing);
            print((await jose.jwtVerify(token, await jose.importJWK(await jose.exportJWK(publicKey), alg))).payload);
        }
    """,
}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for package in PACKAGES:
        shutil.copytree(CLIENT_PACKAGES / package, folder / package)
    return folder


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_library_works(bay, libraries, name):
    work = bay.folder / "work"
    work.mkdir()
    client = connect_to_script(bay, f'write = ["{work}"]\nlimits.timeout = "5m"', libraries)
    in_new_folder = f"process.chdir(require('fs').mkdtempSync({json.dumps(f'{work}/')}));"
    assert_as_in_node(client, in_new_folder + SCRIPTS[name], libraries)
