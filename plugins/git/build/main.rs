//! Compiles the parts of libgit2 that read a repository, from the source that `plugins/git/setup` unpacked.

mod changes;

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The files that are compiled, by folder. Nothing that fetches, checks out or starts a program is among them.
const FILES: [(&str, &str); 5] = [
    (
        "src/libgit2",
        "attr attr_file attrcache blob branch buf cache commit commit_graph commit_list config config_cache \
        config_file config_list config_mem config_parse config_snapshot crlf delta diff_driver filter grafts graph \
        ident ignore index index_map iterator mailmap merge midx mwindow object object_api odb odb_loose odb_pack oid \
        oidarray pack parse path refdb refdb_fs refdb_reftable reflog refs refspec remote repository revparse revwalk \
        signature strarray sysdir tag trace tree tree-cache worktree",
    ),
    (
        "src/util",
        "alloc allocators/failalloc allocators/stdalloc date errors filebuf fs_path futils hash hash/builtin \
        hash/collisiondetect hash/rfc6234/sha224-256 hash/sha1dc/sha1 hash/sha1dc/ubc_check net pool posix pqueue \
        regexp runtime sortedcache str strlist thread tsort utf8 util varint vector wildmatch zstream",
    ),
    ("deps/reftable", "basics block blocksource error iter merged pq record stack system table tree writer"),
    ("deps/xdiff", "xdiffi xemit xhistogram xpatience xprepare xutils"),
    ("deps/zlib", "adler32 crc32 deflate inffast inflate inftrees trees zutil"),
];

/// What libgit2's CMake files would choose for a system with no threads and no memory maps.
const FEATURES: &str = "GIT_ARCH_32 GIT_COMPRESSION_BUILTIN GIT_IO_POLL GIT_NSEC GIT_NSEC_MTIM GIT_REGEX_REGCOMP \
    GIT_SHA1_BUILTIN GIT_SHA256_BUILTIN NO_MMAP";

/// Headers that libgit2 includes, and needs nothing of here.
const EMPTY_HEADERS: [&str; 4] = ["git2_features.h", "netdb.h", "pwd.h", "signal.h"];

fn main() {
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    let is_for_clippy = env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.contains("clippy"));
    if system == "macos" {
        println!("cargo::rustc-link-arg=-Wl,-undefined,dynamic_lookup");
    }
    // Clippy links nothing, and no native test calls libgit2.
    if system != "wasi" || is_for_clippy {
        return;
    }

    println!("cargo::rerun-if-env-changed=LIBGIT2_SOURCE");
    let source = PathBuf::from(env::var_os("LIBGIT2_SOURCE").unwrap_or_default());
    let digest = source.join("sha256");
    if !digest.exists() {
        println!("cargo::error=libgit2's source is not in {}. Run `make plugin-tools` first.", source.display());
        return;
    }
    println!("cargo::rerun-if-changed={}", digest.display());
    println!("cargo::rerun-if-changed=c");

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let mut build = configure(&source, &out);
    build.files(["c/bridge.c", "c/left_out.c", "c/wasi_gaps.c"]);
    for (folder, names) in FILES {
        for name in names.split_whitespace() {
            let file = format!("{folder}/{name}.c");
            build.file(with_changes(&source, &file, &out));
        }
    }
    // The objects are linked as they are, because an archive would need an `ar` that knows WebAssembly.
    for object in build.compile_intermediates() {
        println!("cargo::rustc-link-arg={}", object.display());
    }
}

fn configure(source: &Path, out: &Path) -> cc::Build {
    let mut build = cc::Build::new();
    build.warnings(false).flag("-w").flag("-std=gnu11").flag("-msimd128").flag("-fvisibility=hidden");
    build.flag("-include").flag("wasi_gaps.h");
    build.include(out).include("c").include(source.join("include"));
    build.includes(FILES.map(|(folder, _)| source.join(folder)));
    for name in FEATURES.split_whitespace() {
        build.define(name, "1");
    }
    build.define("_GNU_SOURCE", None).define("NO_GZIP", None).define("SHA1DC_NO_STANDARD_INCLUDES", None);
    for name in ["SHA1DC_CUSTOM_INCLUDE_SHA1_C", "SHA1DC_CUSTOM_INCLUDE_UBC_CHECK_C"] {
        build.define(name, "\"git2_util.h\"");
    }
    for name in EMPTY_HEADERS {
        fs::write(out.join(name), "").expect("OUT_DIR is writable");
    }
    // Plugins are otherwise built for size, which slows the unpacking and the comparing.
    if env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        build.opt_level(2);
    }
    build
}

/// The path of the file itself, or of a copy with the plugin's changes.
fn with_changes(source: &Path, file: &str, out: &Path) -> PathBuf {
    let path = source.join(file);
    let original = fs::read_to_string(&path).expect("libgit2's release has this file");
    let changed = changes::apply(file, &original);
    if changed == original {
        return path;
    }
    let copy = out.join(file.replace('/', "-"));
    fs::write(&copy, changed).expect("OUT_DIR is writable");
    copy
}
