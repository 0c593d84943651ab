//! Compiles jq's library, with Oniguruma and decNumber, from the release that `plugins/setup` unpacked.

mod changes;

use std::path::{Path, PathBuf};
use std::{env, fs};

const JQ_FILES: &str = "builtin bytecode compile execute jv jv_alloc jv_aux jv_dtoa jv_dtoa_tsd jv_file jv_parse \
    jv_print jv_unicode lexer linker locfile parser util";
const DECNUMBER_FILES: &str = "decContext decNumber";
const ONIGURUMA_FILES: &str = "ascii regcomp regenc regerror regexec regparse regsyntax st unicode unicode_fold1_key \
    unicode_fold2_key unicode_fold3_key unicode_unfold_key utf8";

/// What jq's `configure` would find, besides mathematics. `strptime` is left out so that jq uses its own, because
/// WASI's lacks `%F`, `%s` and `%z`.
const FEATURES: &str = "ALLOCA_H GETTIMEOFDAY GMTIME_R LIBONIG LOCALTIME_R MEMMEM STRFTIME TIMEGM";
const MATHEMATICS: &str = "ACOS ACOSH ASIN ASINH ATAN ATAN2 ATANH CBRT CEIL COPYSIGN COS COSH ERF ERFC EXP EXP2 EXPM1 \
    FABS FDIM FLOOR FMA FMAX FMIN FMOD FREXP HYPOT J0 J1 JN LDEXP LGAMMA LOG LOG10 LOG1P LOG2 LOGB MODF NEARBYINT \
    NEXTAFTER NEXTTOWARD POW REMAINDER RINT ROUND SCALBLN SIN SINH SQRT TAN TANH TGAMMA TRUNC Y0 Y1 YN";
/// What WASI has, and not every system that runs the native tests.
const WASI_FEATURES: &str = "ARC4RANDOM DREM EXP10 GAMMA LGAMMA_R SCALB SIGNIFICAND";

/// jq allows 10,000 levels of nesting in each of these, which would overflow a plugin's stack.
const DEPTH_LIMITS: &str = "CMP CONTAINS EQUAL OBJECT_MERGE PARSING PATH PRINT";
const MAX_DEPTH: &str = "1000";
/// A level of nesting takes more than 1 KiB of the stack that C keeps in memory, so the default 1 MiB is too little.
const STACK_BYTES: usize = 3 << 20;

const ONIGURUMA_CONFIG: &str = "
#define HAVE_ALLOCA_H 1
#define HAVE_STDINT_H 1
#define HAVE_INTTYPES_H 1
#define HAVE_SYS_TYPES_H 1
#define SIZEOF_INT __SIZEOF_INT__
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define SIZEOF_VOIDP __SIZEOF_POINTER__
";

/// Headers that stand in for those that WASI lacks, or that only newer compilers for it have.
const WASI_HEADERS: [(&str, &str); 3] = [
    // Rust's C library has these functions, for a single thread.
    (
        "pthread.h",
        "#pragma once
        typedef unsigned pthread_key_t;
        typedef int pthread_once_t;
        #define PTHREAD_ONCE_INIT 0
        int pthread_once(pthread_once_t *, void (*)(void));
        int pthread_key_create(pthread_key_t *, void (*)(void *));
        int pthread_setspecific(pthread_key_t, const void *);
        void *pthread_getspecific(pthread_key_t);",
    ),
    // decNumber raises a signal only for traps, which jq turns off.
    ("signal.h", "#define raise(signal) __builtin_trap()"),
    // Every file starts with this one. WASI's only time zone is UTC.
    (
        "wasi_gaps.h",
        "#define tzset()
        #define tzname ((const char *[]){\"UTC\", \"UTC\"})
        static const long timezone = 0;
        #define gamma lgamma
        char *realpath(const char *, char *);",
    ),
];

fn main() {
    println!("cargo::rerun-if-env-changed=JQ_SOURCE");
    let source = PathBuf::from(env::var_os("JQ_SOURCE").unwrap_or_default());
    let digest = source.join("sha256");
    if !digest.exists() {
        println!("cargo::error=jq's source is not in {}. Run `make plugin-tools` first.", source.display());
        return;
    }
    println!("cargo::rerun-if-changed={}", digest.display());

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let is_wasi = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "wasi");
    let mut build = configure(&source, &out);
    if is_wasi {
        fill_gaps_of_wasi(&mut build, &out);
    }
    for name in JQ_FILES.split_whitespace() {
        let file = format!("{name}.c");
        let original = fs::read_to_string(source.join("src").join(&file)).expect("jq's release has this file");
        build.file(write(&out, &file, &changes::apply(&file, original)));
    }
    for (folder, names) in [("vendor/decNumber", DECNUMBER_FILES), ("vendor/oniguruma/src", ONIGURUMA_FILES)] {
        build.files(names.split_whitespace().map(|name| source.join(folder).join(format!("{name}.c"))));
    }

    // The objects are linked as they are, because an archive would need an `ar` that knows WebAssembly.
    let objects = if is_wasi { vec![compile_as_one(&mut build, &out)] } else { build.compile_intermediates() };
    for object in objects {
        println!("cargo::rustc-link-arg={}", object.display());
    }
    if is_wasi {
        println!("cargo::rustc-link-arg=-zstack-size={STACK_BYTES}");
    } else {
        println!("cargo::rustc-link-arg=-lm");
        println!("cargo::rustc-link-arg=-lc");
    }
}

/// Does the work of jq's and Oniguruma's `configure`.
fn configure(source: &Path, out: &Path) -> cc::Build {
    let mut build = cc::Build::new();
    build.warnings(false).flag("-w").flag("-std=gnu11");
    build.include(out);
    build.includes(["src", "vendor", "vendor/oniguruma/src"].map(|folder| source.join(folder)));
    for name in ["_GNU_SOURCE", "IEEE_8087", "USE_DECNUM"] {
        build.define(name, "1");
    }
    // jq's own `strptime` gets a name that the C library does not have, and stores the offset that it reads.
    build.define("strptime", "jq_strptime").define("TM_GMTOFF", "tm_gmtoff");
    for limit in DEPTH_LIMITS.split_whitespace() {
        build.define(&format!("MAX_{limit}_DEPTH"), MAX_DEPTH);
    }
    declare_features(&mut build, FEATURES);
    declare_features(&mut build, MATHEMATICS);
    write(out, "config.h", ONIGURUMA_CONFIG);
    // The builtins that are written in jq come from `builtins.rs`, and not from this file.
    write(out, "src/builtin.inc", "");
    // Plugins are otherwise built for size, which costs jq's interpreter too much speed.
    if env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        build.opt_level(2);
    }
    build
}

fn fill_gaps_of_wasi(build: &mut cc::Build, out: &Path) {
    for (name, text) in WASI_HEADERS {
        write(out, name, text);
    }
    build.flag("-include").flag("wasi_gaps.h");
    declare_features(build, WASI_FEATURES);
}

/// Optimizes across the files. A call that passes one of jq's values is slow in WebAssembly, unless it is inlined.
fn compile_as_one(build: &mut cc::Build, out: &Path) -> PathBuf {
    let parts = build.flag("-flto").compile_intermediates();
    let whole = out.join("libjq.o");
    let mut link = build.get_compiler().to_command();
    link.args(["-nostdlib", "-Wl,--relocatable", "-o"]).arg(&whole).args(parts);
    assert!(link.status().is_ok_and(|status| status.success()), "clang could not join jq's files: {link:?}");
    whole
}

fn declare_features(build: &mut cc::Build, names: &str) {
    for name in names.split_whitespace() {
        build.define(&format!("HAVE_{name}"), "1");
    }
}

fn write(folder: &Path, name: &str, text: &str) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().expect("the path is within a folder")).expect("OUT_DIR is writable");
    fs::write(&path, text).expect("OUT_DIR is writable");
    path
}
