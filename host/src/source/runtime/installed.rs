//! This release's copy of a runtime, and making a plugin of it.

use super::builds::Builds;
use super::kind::RuntimeKind;
use crate::source::digest::Digest;
use crate::source::machine::Machine;
use crate::source::store::StoredComponent;
use anyhow::{Context, ensure};
use std::path::PathBuf;
use tokio::task::spawn_blocking;
use toolbay_sandbox::{MAX_COMPONENT, Manifest, append_attachment, read_component};

pub struct Runtime {
    pub digest: Digest,
    pub(super) kind: RuntimeKind,
    pub(super) file: PathBuf,
    bytes: Vec<u8>,
}

impl Runtime {
    pub async fn read(kind: RuntimeKind, machine: &Machine) -> anyhow::Result<Self> {
        let file = (machine.runtime_file)(kind.name());
        ensure!(
            file.exists(),
            "the runtime for {} is not installed, as is so after `cargo install`; run `make install-plugins` in \
             Toolbay's source, or copy share/toolbay/standard from a release archive, so that {} exists",
            kind.purpose(),
            file.display()
        );
        spawn_blocking(move || {
            let bytes = read_component(&file).with_context(|| describe_damage(&file))?;
            Ok(Self { digest: Digest::of(&bytes), kind, file, bytes })
        })
        .await?
    }

    /// Puts the plugin among `builds`: the runtime, then the attachment, and then the manifest.
    pub async fn build(
        self,
        attachment: Vec<u8>,
        manifest: Manifest,
        builds: &Builds,
    ) -> anyhow::Result<StoredComponent> {
        let builds = builds.clone();
        spawn_blocking(move || {
            let mut component = self.bytes;
            append_attachment(&mut component, self.kind.attachment(), &attachment);
            manifest.append_to(&mut component)?;
            ensure!(component.len() as u64 <= MAX_COMPONENT, "it is larger than the limit of 256 MiB");
            builds.put_component(&self.digest, &component)
        })
        .await?
    }
}

pub(super) fn describe_damage(runtime_file: &std::path::Path) -> String {
    format!("the runtime {} is damaged; install Toolbay again", runtime_file.display())
}
