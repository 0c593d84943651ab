//! Makes a plugin of an npm package, and runs none of the package's code to do so.
//!
//! npm only says which packages belong together (`resolve`). Toolbay gets each one's tarball itself (`tarballs`),
//! and the runtime joins them in the sandbox (`pack`). So a pinned plugin can be built again without Node.

mod credentials;
mod folder;
mod git;
mod install;
mod integrity;
mod kept_tarballs;
mod local;
mod npm_lock;
mod npmrc;
mod pack;
mod package_json;
mod packages;
mod program;
mod registry;
mod resolve;
mod spec;
mod subprocess;
mod tarballs;

pub(super) use install::{fetch, rebuild};
pub use packages::{Package, PackageSet};
pub use spec::{Location, NpmSource};
