//! Runs a project's builds, and says when each begins and ends.

use super::printed_lines::{forget_those_shown, without_those_shown};
use super::terminal::note_without_waiting;
use crate::catalog::WaitingRequests;
use crate::project::{BuildLock, Builder, Saves, Sources};
use anyhow::anyhow;
use std::time::Instant;

/// Builds whether or not anything seems to have changed. The language's own tools skip what they can.
pub async fn build(builder: &Builder) -> anyhow::Result<()> {
    let lock = lock(builder).await?;
    build_and_report(builder, &builder.sources().await?, &lock).await
}

/// Says whether it had to build.
pub async fn build_if_changed(builder: &Builder, sources: &Sources) -> anyhow::Result<bool> {
    if builder.is_up_to_date(sources) {
        return Ok(false);
    }
    let lock = lock(builder).await?;
    // Another process may have built it while this one waited.
    let sources = builder.sources().await?;
    if builder.is_up_to_date(&sources) {
        return Ok(false);
    }
    build_and_report(builder, &sources, &lock).await?;
    Ok(true)
}

async fn lock(builder: &Builder) -> anyhow::Result<BuildLock> {
    builder.lock(|| note_without_waiting("Waiting for another build of this project")).await
}

async fn build_and_report(builder: &Builder, sources: &Sources, lock: &BuildLock) -> anyhow::Result<()> {
    let name = &builder.project.name;
    let started = Instant::now();
    forget_those_shown();
    note_without_waiting(&format!("Building {name}"));
    let built = builder.build(sources, lock).await;
    let built = built.map_err(|error| anyhow!(without_those_shown(&format!("{error:#}"))))?;
    let seconds = started.elapsed().as_secs_f64();
    note_without_waiting(&format!("Built {name}.wasm ({}) in {seconds:.2} s", bytesize::ByteSize(built.size)));
    if !built.skills.is_empty() {
        note_without_waiting(&format!("Its clients get these folders of skills/: {}", built.skills.join(", ")));
    }
    for warning in &built.warnings {
        note_without_waiting(&format!("warning: {}", without_those_shown(warning)));
    }
    Ok(())
}

/// The loop of `toolbay dev`. It lets a request through only once every earlier save has been built, or has failed to.
pub struct Rebuilder {
    builder: Builder,
    saves: Saves,
    requests: WaitingRequests,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Succeeded,
    Failed,
    Overtaken,
}

impl Rebuilder {
    pub fn new(builder: Builder, requests: WaitingRequests) -> Self {
        Self { builder, saves: Saves::new(), requests }
    }

    /// It ends only if a scan panics.
    pub async fn run(mut self) -> anyhow::Result<()> {
        loop {
            let sources = self.builder.sources().await?;
            let ending = self.build_until_overtaken(&sources).await?;
            if ending != Ending::Overtaken {
                self.serve_until_changed(&sources, ending).await?;
            }
        }
    }

    async fn build_until_overtaken(&mut self, sources: &Sources) -> anyhow::Result<Ending> {
        let name = &self.builder.project.name;
        let started = Instant::now();
        let built = tokio::select! {
            built = build_if_changed(&self.builder, sources) => built,
            edited = next_edit(&self.builder, &mut self.saves, sources) => {
                edited?;
                note_without_waiting("Stopped that build, since a file has changed");
                return Ok(Ending::Overtaken);
            }
        };
        match built {
            Ok(true) => {}
            Ok(false) => note_without_waiting(&format!("{name}.wasm is up to date")),
            Err(error) => {
                let seconds = started.elapsed().as_secs_f64();
                let advice = format!("The build failed after {seconds:.2} s. Save a file to try again.");
                note_without_waiting(&format!("error: {error:#}\n{advice}"));
                return Ok(Ending::Failed);
            }
        }
        // Another process may have written the file.
        self.builder.serve_output().await;
        Ok(Ending::Succeeded)
    }

    async fn serve_until_changed(&mut self, built: &Sources, ending: Ending) -> anyhow::Result<()> {
        let after_build = self.builder.sources().await?;
        let built = built.with_lock_files_of(&after_build);
        loop {
            // Only those that came before the scan can be sure that it sees their saves.
            self.requests.gather();
            let sources = self.builder.sources().await?;
            let needs_build = match ending {
                // The cause may have passed, as when a registry was down.
                Ending::Failed => sources.was_saved_since(&after_build),
                _ => !self.builder.project.output().exists(),
            };
            if needs_build || sources.digest() != built.digest() {
                return Ok(());
            }
            self.requests.release_gathered();
            tokio::select! {
                () = self.saves.next(&sources.folders) => {}
                () = self.requests.next() => {}
            }
        }
    }
}

async fn next_edit(builder: &Builder, saves: &mut Saves, building: &Sources) -> anyhow::Result<()> {
    let mut sources = building.clone();
    while building.with_lock_files_of(&sources).digest() == sources.digest() {
        saves.next(&sources.folders).await;
        sources = builder.sources().await?;
    }
    Ok(())
}
