//! What an instance needs to know of the sockets that Wasmtime holds for it.

use std::any::Any;
use wasmtime_wasi::p2::TcpSocket;
use wasmtime_wasi::sockets::SocketAddrUse;

/// What the system's buffers for a socket hold, unless it carries a great deal.
const SOCKET_BUFFERS: usize = 256 << 10;

/// Wasmtime's own check, which stands behind the functions in `sockets`. Connecting binds a socket to any free port.
pub(crate) fn may_use_address(usage: SocketAddrUse) -> bool {
    matches!(usage, SocketAddrUse::TcpConnect | SocketAddrUse::TcpBind)
}

pub(crate) fn is_socket(resource: &dyn Any) -> bool {
    resource.is::<TcpSocket>()
}

/// It gives zero for a handle of any other kind.
pub(crate) fn held_by_socket(resource: &dyn Any) -> usize {
    if is_socket(resource) { SOCKET_BUFFERS } else { 0 }
}
