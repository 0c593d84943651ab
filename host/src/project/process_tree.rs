//! Runs a program so that neither it nor anything that it starts outlives the wait for it.

use std::io;
use std::process::Output;
use tokio::process::Command;

/// The program joins the process group of a small shell, its keeper. The keeper kills the group once its stdin closes,
/// which happens however this process ends, even by SIGKILL.
#[cfg(unix)]
pub async fn output(command: &mut Command) -> io::Result<Output> {
    command.kill_on_drop(true);
    if let Ok(mut keeper) = keeper::Keeper::start().await {
        let program = command.process_group(keeper.group.as_raw_pid()).spawn()?;
        tokio::select! {
            output = program.wait_with_output() => return output,
            () = keeper.terminal_is_wanted() => {}
        }
    }
    // Only the terminal's own group may read it, as ssh does for a passphrase. Ctrl-C reaches all of that group.
    command.process_group(rustix::process::getpgrp().as_raw_pid()).spawn()?.wait_with_output().await
}

/// Windows ends the processes of a job once its last handle closes.
#[cfg(windows)]
pub async fn output(command: &mut Command) -> io::Result<Output> {
    use process_wrap::tokio::{CommandWrap, JobObject, KillOnDrop};
    let mut wrapped = CommandWrap::from(std::mem::replace(command, Command::new("")));
    let spawned = wrapped.wrap(KillOnDrop).wrap(JobObject).spawn();
    *command = wrapped.into_command();
    Box::into_pin(spawned?.wait_with_output()).await
}

#[cfg(unix)]
mod keeper {
    use rustix::process::{Pid, Signal, kill_process_group};
    use std::io;
    use std::process::Stdio;
    use tokio::io::AsyncReadExt;
    use tokio::process::{Child, Command};

    /// The system sends TTIN or TTOU to a whole background group when one of its members uses the terminal.
    const SCRIPT: &str = "trap 'echo; read -r line' TTIN TTOU; echo; read -r line; kill -s KILL 0";

    pub struct Keeper {
        pub group: Pid,
        /// Nothing waits for it before the drop, so no other group can have taken its number by then.
        shell: Child,
    }

    impl Keeper {
        pub async fn start() -> io::Result<Self> {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", SCRIPT]).env_clear().process_group(0);
            let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            // Its first line says that the trap is set.
            shell.stdout.as_mut().ok_or(io::ErrorKind::NotFound)?.read_u8().await?;
            let group = shell.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            Ok(Self { group: group.ok_or(io::ErrorKind::NotFound)?, shell })
        }

        pub async fn terminal_is_wanted(&mut self) {
            if let Some(stdout) = &mut self.shell.stdout
                && stdout.read_u8().await.is_ok()
            {
                return;
            }
            std::future::pending().await
        }
    }

    impl Drop for Keeper {
        /// The keeper would do the same, but the next build must not begin before this one has been stopped.
        fn drop(&mut self) {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}
