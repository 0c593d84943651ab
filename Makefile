# Each target does its own set-up. What it installs goes under target/.

BUILD := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
TOOLS := $(BUILD)/tools
WASM := $(BUILD)/wasm32-wasip2/plugin
PREFIX ?= $(HOME)/.local
BINARY := $(BUILD)/release/toolbay
DIST := target/dist
CLANG_FORMAT ?= clang-format-19
RUNTIME_PROFILE ?= release
RUNTIME_CARGO := --locked --manifest-path node-runtime/Cargo.toml --target wasm32-wasip2 --target-dir $(BUILD)/node-runtime
# The folder of the crate that carries QuickJS.
QUICKJS_CRATE = $(shell cargo metadata --locked --format-version 1 --manifest-path node-runtime/Cargo.toml --filter-platform wasm32-wasip2 \
	| grep -o '[^"]*/rquickjs-sys[^/"]*/Cargo.toml' | sed 's|/Cargo.toml||')

PLUGINS := $(patsubst plugins/%/Cargo.toml,%,$(wildcard plugins/*/Cargo.toml))
RUNTIMES := $(notdir $(wildcard runtimes/*))
GUESTS := $(notdir $(wildcard tests/guests/*))
# The python plugin is not a crate, so make decides when to build it.
PYTHON_PLUGIN_INPUTS := $(shell find plugins/python plugin-sdk/python wit host/static-link/src \( -name '.*' -o -name __pycache__ \) -prune -o -type f -print)

export TOOLBAY_BUILD := $(BUILD)
# plugins/setup makes these three. .cargo/config.toml has the same for a build without make.
export CC_wasm32_wasip2 := $(TOOLS)/wasi-cc
export JQ_SOURCE := $(TOOLS)/jq-source
export LIBGIT2_SOURCE := $(TOOLS)/libgit2-source
SPACE := $() $()
INSTALLED := python node go jq nginx oras cosign postgres docker-registry clang clang-format
export PATH := $(subst $(SPACE),,$(INSTALLED:%=$(TOOLS)/%/bin:))$(CURDIR)/tests/clients/node_modules/.bin:$(PATH)

.PHONY: run test lint tool-lists compat bench soak fuzz fuzzer install install-plugins dist test-install plugins standard-plugins runtime layer-tools release debug wasm-target plugin-tools clients

run: standard-plugins release
	@echo "Connect a client to http://127.0.0.1:8420/mcp, or try:"
	@echo "  npx @modelcontextprotocol/inspector --cli http://127.0.0.1:8420/mcp --transport http --method tools/list"
	@echo "Drop a .wasm file in target/plugins to add its tools. Ctrl-C stops the server."
	@$(BINARY) serve target/plugins --http

# The clients come first, so that the runtime takes its locales from the Node that the tests compare it with.
test: clients plugins debug
	cargo test --locked --workspace
	python -m pytest

lint: plugin-tools layer-tools
	@tests/setup "$(TOOLS)" "$(CLANG_FORMAT)"
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --target wasm32-wasip2 $(PLUGINS:%=-p plugin-%) $(RUNTIMES:%=-p runtime-%) $(GUESTS:%=-p guest-%) -- -D warnings
	cargo fmt --manifest-path node-runtime/Cargo.toml --check
	cargo clippy $(RUNTIME_CARGO) -- -D warnings
	ruff format --check
	ruff check
	mypy
	prettier --check '{deploy,host/src,node-runtime,plugin-sdk,plugins,tests}/**/*.{cjs,js,mjs,ts}'
	eslint --config tests/clients/eslint.config.js deploy host/src node-runtime plugin-sdk plugins tests
	tsc --project tests/clients
	tsc --project node-runtime
	unformatted=$$(gofmt -l plugin-sdk plugins tests) && echo "$$unformatted" && test -z "$$unformatted"
	$(CLANG_FORMAT) --dry-run --Werror $$(git ls-files '*.c' '*.h')

# A standard plugin carries the definitions of its tools, so that a first start need not wait for the compiler.
tool-lists: standard-plugins debug clients
	TOOLBAY_WRITE_TOOL_LISTS=1 python -m pytest -k declares_the_tools tests/e2e/test_first_start.py

# SERVERS chooses some of tests/compat/servers by their names or groups.
compat: runtime release clients
	PYTHONPATH=tests python -m compat $(SERVERS)

bench: plugins release clients
	@command -v wrk >/dev/null || { echo "the benchmark needs wrk on PATH" >&2; exit 1; }
	@command -v sqlite3 >/dev/null || { echo "the benchmark needs sqlite3 on PATH" >&2; exit 1; }
	cargo build --locked --release -p rmcp-peer
	tests/bench/setup "$(BUILD)"
	$(TOOLS)/peers/bin/python tests/bench/bench.py $(ROWS)

soak: plugins release clients
	TOOLBAY_SOAK=1 python -m pytest --numprocesses 0 --capture no tests/e2e/test_soak.py tests/e2e/test_hostile_tenant.py tests/e2e/test_sql_writers.py

FUZZ_SECONDS ?= 600
HOST = $(shell rustc --print host-tuple)
COVERAGE := level=4 inline-8bit-counters pc-table trace-compares

fuzz: fuzz-framing fuzz-messages fuzz-values fuzz-grants

fuzz-%: fuzzer
	@mkdir -p $(BUILD)/corpus/$*
	FUZZ_TARGET=$* $(BUILD)/$(HOST)/fuzz/fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=tests/fuzz/inputs/$*/ \
		$(BUILD)/corpus/$* tests/fuzz/inputs/$*

# With --target, the flags do not reach build scripts.
fuzzer:
	RUSTFLAGS="-Cpasses=sancov-module $(COVERAGE:%=-Cllvm-args=-sanitizer-coverage-%)" \
		cargo build --locked --profile fuzz --target $(HOST) -p toolbay-fuzz --features libfuzzer-sys

install: install-plugins release
	install -d "$(PREFIX)/bin"
	install "$(BINARY)" "$(PREFIX)/bin/toolbay"

# Where `toolbay add NAME` looks for them.
install-plugins: standard-plugins runtime
	install -d "$(PREFIX)/share/toolbay/standard"
	install -m 644 $(PLUGINS:%=target/plugins/%.wasm) target/plugins/python.wasm "$(PREFIX)/share/toolbay/standard/"
	install -d "$(PREFIX)/share/toolbay/standard/runtimes"
	install -m 644 target/runtimes/node.wasm $(RUNTIMES:%=target/runtimes/%.wasm) "$(PREFIX)/share/toolbay/standard/runtimes/"
	install -d "$(PREFIX)/share/toolbay/licenses"
	install -m 644 "$(JQ_SOURCE)/COPYING" "$(PREFIX)/share/toolbay/licenses/jq"
	install -m 644 "$(JQ_SOURCE)/vendor/oniguruma/COPYING" "$(PREFIX)/share/toolbay/licenses/oniguruma"
	install -m 644 "$(LIBGIT2_SOURCE)/COPYING" "$(PREFIX)/share/toolbay/licenses/libgit2"
	install -m 644 "$(LIBGIT2_SOURCE)/deps/reftable/LICENSE" "$(PREFIX)/share/toolbay/licenses/reftable"
	install -m 644 "$(LIBGIT2_SOURCE)/deps/zlib/LICENSE" "$(PREFIX)/share/toolbay/licenses/zlib"
	install -m 644 target/python.licenses "$(PREFIX)/share/toolbay/licenses/python"
	install -m 644 target/runtimes/node.wasm.licenses "$(PREFIX)/share/toolbay/licenses/node-layer"
	install -m 644 target/runtimes/quickjs.license "$(PREFIX)/share/toolbay/licenses/quickjs"

dist: ARCHIVE = toolbay-$(lastword $(shell "$(BINARY)" --version))-$(HOST)
dist: standard-plugins runtime release
	rm -rf "$(DIST)/$(ARCHIVE)"
	$(MAKE) --no-print-directory --old-file=release --old-file=standard-plugins --old-file=runtime install PREFIX="$(DIST)/$(ARCHIVE)"
	cp -R README.md CHANGELOG.md LICENSE docs deploy "$(DIST)/$(ARCHIVE)/"
	tar -czf "$(DIST)/$(ARCHIVE).tar.gz" -C "$(DIST)" "$(ARCHIVE)"
	@echo "$(DIST)/$(ARCHIVE).tar.gz"

test-install: standard-plugins runtime
	tests/install

release:
	cargo build --locked --release -p toolbay

debug: plugin-tools
	cargo build --locked --workspace --all-targets

# $(call build,PREFIX,NAMES,FOLDER). Each is renamed into place, since a server may be watching.
define build
	cargo build --locked --target wasm32-wasip2 --profile plugin $(2:%=-p $(1)-%)
	@mkdir -p $(3)
	@for name in $(2); do cmp -s "$(WASM)/$$name.wasm" $(3)/$$name.wasm || \
		{ cp "$(WASM)/$$name.wasm" $(3)/.new && mv $(3)/.new $(3)/$$name.wasm; } || exit; done
endef

standard-plugins: plugin-tools target/plugins/python.wasm
	$(call build,plugin,$(PLUGINS),target/plugins)
	$(call build,runtime,$(RUNTIMES),target/runtimes)

# The linker has a build folder of its own, so that it need not wait for a build of the host.
# The plugin is renamed into place, since a server may be watching.
target/plugins/python.wasm: $(PYTHON_PLUGIN_INPUTS)
	python3 plugins/python/build-tools/assemble.py "$(BUILD)/python-plugin" $(@D)/.new-python target/python.licenses
	cargo run --locked -p toolbay-static-link --target-dir "$(BUILD)/static-link" -- $(@D)/.new-python
	mv $(@D)/.new-python $@

runtime: plugin-tools layer-tools
	cargo build $(RUNTIME_CARGO) --profile $(RUNTIME_PROFILE)
	node node-runtime/build.mjs $(BUILD)/node-runtime/wasm32-wasip2/$(RUNTIME_PROFILE)/node_runtime.wasm target/runtimes/node.wasm
	install -m 644 "$(QUICKJS_CRATE)/quickjs/LICENSE" target/runtimes/quickjs.license

layer-tools:
	@node-runtime/setup "$(TOOLS)"

plugins: standard-plugins runtime
	$(call build,guest,$(GUESTS),target/test-plugins)

wasm-target:
	@test -d "$$(rustc --print target-libdir --target wasm32-wasip2)" || rustup target add wasm32-wasip2

plugin-tools: wasm-target
	@plugins/setup "$(TOOLS)"

clients:
	@tests/setup "$(TOOLS)"
