"""The event loop, `process`, `Buffer` and the small modules behave as Node's do."""

import pytest
from harness.node import assert_as_in_node, connect_to_script, run_in_toolbay

SCRIPTS = {
    "the order of callbacks": """
        const order = [];
        await new Promise((done) => setTimeout(() => {
            setTimeout(done, 30);
            setTimeout(() => order.push('later'), 20);
            clearTimeout(+setTimeout(() => order.push('cleared')));
            setImmediate(() => { order.push('first'); Promise.resolve().then(() => order.push('between')); });
            setImmediate(() => order.push('second'));
            queueMicrotask(() => order.push('microtask'));
            process.nextTick((word) => order.push(word), 'tick');
        }));
        print(order);
    """,
    "intervals": """
        let count = 0;
        await new Promise((done) => { const timer = setInterval(() => ++count === 3 && done(clearInterval(timer)), 1); });
        print(await require('timers/promises').setTimeout(10, 'value'), count);
        print(await require('timers/promises').setTimeout(1e6, 0, { signal: AbortSignal.abort() }).catch((e) => e.code));
    """,
    "Buffer": """
        const text = 'aé€😀\\ud800';
        for (const encoding of ['utf8', 'hex', 'base64', 'base64url', 'latin1', 'utf16le']) {
            const encoded = Buffer.from(text).toString(encoding);
            print(encoded, [...Buffer.from(encoded, encoding)], Buffer.byteLength(encoded, encoding));
        }
        print(Buffer.from('Y W\\nJj-_ZA=x', 'base64'), Buffer.from([0xff, 0x61]).toString(), Buffer.from('abc').toString('utf8', 2, 1));
        const small = Buffer.alloc(5, '.');
        print(small.write('a€€', 1), small.toString(), Buffer.from('a\\nb\\n').indexOf('\\n', 2), small.includes('z'));
        const target = new Uint8Array(2);
        print(Buffer.from('ab').copy(target), Buffer.from('ab').equals(target), Buffer.isBuffer(small.subarray(1)));
        print(Buffer.concat([target, Buffer.from(new Uint16Array([99, 356]))]).toString());
    """,
    "text": """
        const decoder = new TextDecoder();
        print(decoder.decode(new Uint8Array([0xef, 0xbb, 0xbf, 0xe2, 0x82]), { stream: true }), decoder.decode(new Uint8Array([0xac])));
        print(new TextDecoder('shift_jis').decode(new Uint8Array([0x82, 0xa0])), new TextEncoder().encodeInto('a😀', new Uint8Array(3)));
        try { new TextDecoder('utf-8', { fatal: true }).decode(new Uint8Array([0xff])) } catch (e) { print(e.code) }
        const pieces = new (require('string_decoder').StringDecoder)();
        print(pieces.write(Buffer.from([0xe2, 0x82])), pieces.end(Buffer.from([0xac])));
    """,
    "util": """
        const util = require('util');
        print(util.format('%s=%d %j', 'a', 1, { b: 2 }, new Map([[1, { c: [2n] }]]), Buffer.from('a')));
        print(util.parseArgs({ args: ['-v', '--name=x', 'y'], allowPositionals: true, options: { v: { type: 'boolean', short: 'v' }, name: { type: 'string' } } }));
        print(util.isDeepStrictEqual({ a: new Set([1]) }, { a: new Set([1]) }), util.isDeepStrictEqual([1], ['1']));
        print(util.types.isPromise(Promise.resolve()), util.types.isNativeError(new TypeError()), util.types.isStringObject('a'));
        print(await util.promisify((a, done) => done(null, a))(1), util.parseEnv('A="b c"\\r\\n#D=e'), util.getCallSites().length > 0);
        const original = { when: new Date(5), set: new Set([1]), bytes: new Uint8Array([1]) };
        original.self = original;
        const copy = structuredClone(original);
        print(copy.when, [...copy.set], [...copy.bytes], copy.self === copy);
    """,
    "assert": """
        const assert = require('assert');
        const holds = (check) => { try { check(); return true } catch (e) { return e.code } };
        print(holds(() => assert(0)), holds(() => assert.strictEqual(1, 1)), holds(() => assert.throws(() => {})));
        print(holds(() => assert.deepStrictEqual({ a: 1, b: 2 }, { b: 2, a: 1 })), holds(() => assert.deepStrictEqual([1], ['1'])));
        print(holds(() => assert.deepStrictEqual(new Map([[1, 2]]), new Map([[1, 3]]))), holds(() => assert.deepEqual([1], ['1'])));
    """,
    "events": """
        const Emitter = require('events');
        function Old() { Emitter.call(this) }
        require('util').inherits(Old, Emitter);
        const old = new Old();
        setImmediate(() => { old.emit('one', 1, 2); });
        print(await Emitter.once(old, 'one'), old.listenerCount('one'));
        setImmediate(() => { old.emit('x', 1); old.emit('x', 2); old.emit('end'); });
        for await (const values of Emitter.on(old, 'x', { close: ['end'] })) print(values);
    """,
    "streams and lines": """
        const { Readable, Transform, Stream, promises } = require('stream');
        const upper = new Transform({ transform: (chunk, _, done) => done(null, chunk.toString().toUpperCase()) });
        await promises.pipeline(Readable.from(['a', 'b']), upper, async (all) => { for await (const one of all) print(String(one)) });
        const input = Readable.from([Buffer.from('a\\r'), Buffer.from('\\n\\nb')]);
        for await (const line of require('readline').createInterface({ input })) print(line);
        print(require('stream') === Stream, process.stderr instanceof Stream.Writable);
    """,
    "errors": """
        class Own extends Error { constructor() { super('text'); Error.captureStackTrace(this, Own) } }
        print(new TypeError('text').stack.split('\\n')[0], new Own().stack.split('\\n')[1].startsWith('    at '));
        try { (function deeper() { deeper() })() } catch (e) { print(e.name) }
        try { (function deeper() { [1].map(deeper) })() } catch (e) { print(e.name) }
        print((function depth(n) { return n && 1 + depth(n - 1) })(1200));
    """,
    "AsyncLocalStorage": """
        const storage = new (require('async_hooks').AsyncLocalStorage)();
        await storage.run('outer', async () => {
            await storage.run('inner', async () => { await new Promise((done) => setTimeout(done)); print(storage.getStore()) });
            print(storage.getStore());
        });
        print(storage.getStore() ?? 'none');
    """,
    "the stores of timers and ticks": """
        const storage = new (require('async_hooks').AsyncLocalStorage)();
        for (const queue of [setTimeout, setImmediate, process.nextTick]) {
            print(await new Promise((done) => storage.run(1, () => void queue(() => done(storage.getStore())))));
        }
        print(storage.getStore() ?? 'none');
    """,
    "paths of both kinds": """
        const { win32, posix, format } = require('path');
        print(win32.join('C:/a', '../b'), win32.parse('C:\\\\a\\\\b.c'), win32.relative('C:/a', 'c:/A/b'));
        print(win32.posix === posix, require('path/win32') === win32.win32, format({ name: 'a', ext: 'txt' }));
    """,
    "structuredClone": """
        const show = (value) => print(require('util').inspect(structuredClone(value)));
        show([[0, -0], [1, , 3], Object.assign([1], { x: 1 }), JSON.parse('{"__proto__":1}'), new Map([[/a/g, Object(1n)]])]);
        const { buffer } = new Uint8Array([1, 2, 3, 4]);
        const copy = structuredClone({ buffer, part: new Uint8Array(buffer, 1, 2), view: new DataView(buffer, 3) }, { transfer: [buffer] });
        print([...copy.part], copy.part.buffer === copy.buffer, copy.view.getUint8(0), buffer.byteLength);
        const error = structuredClone(new RangeError('text', { cause: [1] }));
        print(error instanceof RangeError, error.message, error.cause);
        for (const value of [() => {}, Symbol(), new WeakMap(), Promise.resolve()]) {
            try { show({ value }) } catch (e) { print(e.name) }
        }
    """,
    "deep equality": """
        const { isDeepStrictEqual: same } = require('util');
        print(same(0, -0), same(new Error('a'), new Error('a')), same(Object.freeze({ a: 1 }), { a: 1 }));
        print(same(new URL('http://a'), new URL('http://b')), same(new URL('http://a'), new URL('http://a/')));
    """,
    "what the emitter has gained": """
        const Emitter = require('events');
        const emitter = new (class extends Emitter {})({ captureRejections: true });
        try { emitter.emit('error', 'text') } catch (e) { print(e.code, e.message) }
        const fail = async () => { throw new Error('late') };
        emitter.on('x', fail).on('x', () => {}).on(Emitter.errorMonitor, (error) => print(error.message)).emit('x');
        print((await Emitter.once(emitter, 'error'))[0].message, emitter.listenerCount('x', fail));
        Emitter.setMaxListeners(3, emitter);
        print(Emitter.getMaxListeners(emitter), new Emitter().constructor === Emitter.EventEmitter);
        print(await Emitter.once(emitter, 'y', { signal: AbortSignal.timeout(1) }).catch((e) => [e.name, e.code]));
    """,
    "what Buffer has gained": """
        const [one, text] = [new Uint8Array([97]), Buffer.from('aba')];
        print(Buffer.compare(one, text), text.compare(one), text.lastIndexOf(one), text.indexOf('b', 0.5));
        print(Buffer.from('ab1g', 'hex'), text.toString('utf8', NaN, 2), Buffer.copyBytesFrom(new Uint16Array([1, 2]), 1));
        print(String(Buffer.alloc(8, 1).readBigUint64LE()));
        for (const fail of [() => text.toString('nope'), () => text.write('a', 9)]) try { fail() } catch (e) { print(e.code) }
    """,
    "what a server patches or wraps": """
        const util = require('util');
        print(await util.promisify(util.promisify((done) => done(null, 1)))());
        util.inspect.defaultOptions = { depth: 0 };
        print(util.inspect({ a: { b: 1 } }), util.types.isPromise({ [Symbol.toStringTag]: 'Promise' }));
        process.stderr.write = (text) => print(text);
        console.error('heard');
        try { new (require('vm').Script)('(') } catch (e) { print(e.name) }
    """,
    "small modules": """
        print(require('path').relative('/a/b', '/a/c/../d'), require('querystring').parse('a=1&a=2&b=%20'));
        const context = { a: 1 };
        print(require('vm').runInNewContext('b = a + 1', context), context.b, require('os').EOL, typeof performance.now());
        print('fs' in process.binding('natives'), process.binding('util').isMap(new Map()));
        process.env.NUMBER = 1;
        print(process.env.NUMBER, Object.prototype.toString.call(process));
        const channel = require('diagnostics_channel').tracingChannel('x');
        channel.subscribe({ asyncEnd: (trace) => print(trace.result) });
        await channel.tracePromise(async () => 7);
    """,
}


@pytest.mark.parametrize("source", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_prints_what_it_does_under_node(bay, source):
    assert_as_in_node(connect_to_script(bay), source)


def test_no_two_instances_have_the_same_random_numbers(bay):
    first, second = (run_in_toolbay(connect_to_script(bay), "print(Math.random())") for _ in range(2))
    assert first != second


@pytest.mark.parametrize(
    "source, words",
    [
        ("require('child_process').execSync('git status')", "cannot start a child process (git)"),
        ("await require('util').promisify(require('child_process').exec)('git')", "cannot start a child process (git)"),
        ("require('child_process').spawn('git'); await new Promise(() => {})", "cannot start a child process (git)"),
        ("new (require('worker_threads').Worker)('a.js')", "cannot start a thread"),
        ("require('v8').writeHeapSnapshot()", "cannot run writeHeapSnapshot of node:v8"),
        ("await WebAssembly.compile(new Uint8Array())", "cannot run WebAssembly"),
        ("await new Promise(() => {})", "has nothing left to wait for, and has not answered"),
        ("try { process.exit(3) } finally { print('still here') }", "exited with status 3"),
        ("setTimeout(() => { throw new Error('in a timer') }); await new Promise(() => {})", "Error: in a timer"),
        ("Promise.reject(new Error('unheard')); await new Promise(() => {})", "Error: unheard"),
    ],
)
def test_what_cannot_work_is_named_and_the_next_call_works(bay, source, words):
    client = connect_to_script(bay)
    result = client.request("tools/call", name="script", arguments={"source": source})
    assert result["isError"]
    assert words in "".join(block["text"] for block in result["content"])
    assert run_in_toolbay(client, "print(1)") == [1]
