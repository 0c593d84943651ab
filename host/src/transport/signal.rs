//! The signals that stop a server.

/// Ends at SIGINT or SIGTERM. It listens from the moment that it is made.
pub(super) fn signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let listeners = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
    };
    #[cfg(windows)]
    let listeners = [tokio::signal::windows::ctrl_c()];
    let received = listeners.into_iter().flatten().map(|mut listener| Box::pin(async move { listener.recv().await }));
    let mut received: futures_util::stream::FuturesUnordered<_> = received.collect();
    async move {
        if futures_util::StreamExt::next(&mut received).await.is_none() {
            std::future::pending().await
        }
    }
}
