//! This release's copy of a runtime, and making a plugin of it.

use super::builds::Builds;
use super::kind::RuntimeKind;
use crate::source::digest::Digest;
use crate::source::machine::Machine;
use crate::source::store::StoredComponent;
use anyhow::{Context, ensure};
use std::path::PathBuf;
use tokio::task::spawn_blocking;
use toolbay_sandbox::{MAX_COMPONENT, Manifest, append_attachment, read_component, read_without_attachments};

pub struct Runtime {
    pub digest: Digest,
    pub(super) kind: RuntimeKind,
    pub(super) file: PathBuf,
    bytes: Vec<u8>,
}

impl Runtime {
    pub async fn read(kind: RuntimeKind, machine: &Machine) -> anyhow::Result<Self> {
        Self::read_file(kind, Self::installed_file(kind, machine)?).await
    }

    pub fn installed_file(kind: RuntimeKind, machine: &Machine) -> anyhow::Result<PathBuf> {
        let file = (machine.runtime_file)(kind.name());
        ensure!(
            file.exists(),
            "the runtime for {} is not installed, as is so after `cargo install`; run `make install-plugins` in \
             Toolbay's source, or copy share/toolbay/standard from a release archive, so that {} exists",
            kind.purpose(),
            file.display()
        );
        Ok(file)
    }

    pub async fn read_file(kind: RuntimeKind, file: PathBuf) -> anyhow::Result<Self> {
        spawn_blocking(move || {
            let bytes = read_component(&file).with_context(|| describe_damage(&file))?;
            Ok(Self { digest: Digest::of(&bytes), kind, file, bytes })
        })
        .await?
    }

    /// A component that is this runtime, and then the attachment that tells it what to serve.
    pub fn with_attachment(&self, attachment: &[u8]) -> Vec<u8> {
        let mut component = self.bytes.clone();
        append_attachment(&mut component, self.kind.attachment(), attachment);
        component
    }

    /// This runtime, without the attachments that it was installed with.
    pub fn without_attachments(&self) -> anyhow::Result<Vec<u8>> {
        let (component, _) = read_without_attachments(&self.file).with_context(|| describe_damage(&self.file))?;
        Ok(component)
    }

    /// Puts the plugin among `builds`: the runtime, then the attachment, and then the manifest.
    pub(in crate::source) async fn build(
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
