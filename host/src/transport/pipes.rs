//! The process's stdin and stdout.
//!
//! Tokio's own go through another thread, which costs more than a whole call does. Pipes and
//! sockets, which is what clients give us, are therefore polled directly.

use tokio::io::{AsyncRead, AsyncWrite};

pub struct Pipes {
    pub input: Box<dyn AsyncRead + Send + Unpin>,
    pub output: Box<dyn AsyncWrite + Send + Unpin>,
    pub restore: Restore,
}

#[cfg(unix)]
pub use unix::{Restore, open, output_closed};

#[cfg(unix)]
mod unix {
    use super::Pipes;
    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use tokio::net::UnixStream;
    use tokio::net::unix::pipe;

    /// Non-blocking mode belongs to the pipe and not to us, so a shell's next command would inherit it.
    #[derive(Default)]
    pub struct Restore(Vec<(OwnedFd, OFlags)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.iter().rev().for_each(|(fd, flags)| _ = fcntl_setfl(fd, *flags));
        }
    }

    impl Restore {
        fn unblock(&mut self, stream: impl AsFd) -> io::Result<Option<(FileType, OwnedFd)>> {
            let fd = stream.as_fd().try_clone_to_owned()?;
            let kind = FileType::from_raw_mode(fstat(&fd)?.st_mode);
            if !matches!(kind, FileType::Fifo | FileType::Socket) {
                return Ok(None);
            }
            let flags = fcntl_getfl(&fd)?;
            self.0.push((fd.try_clone()?, flags));
            fcntl_setfl(&fd, flags | OFlags::NONBLOCK)?;
            Ok(Some((kind, fd)))
        }
    }

    pub fn open() -> io::Result<Pipes> {
        let mut restore = Restore::default();
        Ok(Pipes {
            input: match restore.unblock(io::stdin())? {
                Some((FileType::Fifo, fd)) => Box::new(pipe::Receiver::from_owned_fd_unchecked(fd)?),
                Some((_, fd)) => Box::new(UnixStream::from_std(fd.into())?),
                None => Box::new(tokio::io::stdin()),
            },
            output: match restore.unblock(io::stdout())? {
                Some((FileType::Fifo, fd)) => Box::new(pipe::Sender::from_owned_fd_unchecked(fd)?),
                Some((_, fd)) => Box::new(UnixStream::from_std(fd.into())?),
                None => Box::new(tokio::io::stdout()),
            },
            restore,
        })
    }

    /// Ends when the reader of stdout has gone, even if nothing is being written.
    pub async fn output_closed() {
        let (tell, closed) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let stdout = io::stdout();
            let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
            let _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
            if watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
                let _ = tell.send(());
            }
        });
        if closed.await.is_err() {
            std::future::pending().await
        }
    }
}

#[cfg(not(unix))]
pub struct Restore;

#[cfg(not(unix))]
pub fn open() -> std::io::Result<Pipes> {
    Ok(Pipes { input: Box::new(tokio::io::stdin()), output: Box::new(tokio::io::stdout()), restore: Restore })
}

/// Here a closed stdout shows only when a write fails.
#[cfg(not(unix))]
pub async fn output_closed() {
    std::future::pending().await
}
