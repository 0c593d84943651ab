//! Lets a socket connect where a grant allows, and refuses listening and UDP.

use crate::call_context::CallContext;
use crate::guest_error::for_guest;
use crate::instance::State;
use crate::network::{Destination, is_socket};
use std::net::SocketAddr;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, IpSocketAddress};
use wasmtime_wasi::p2::bindings::sockets::tcp::HostTcpSocket;
use wasmtime_wasi::p2::bindings::sockets::tcp_create_socket::Host;
use wasmtime_wasi::p2::{Network, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::WasiSocketsView;

pub(super) const TCP: &str = "wasi:sockets/tcp@0.2.12";
pub(super) const CONNECT: &str = "[method]tcp-socket.start-connect";

/// For each instance.
const MAX_SOCKETS: usize = 64;

type Arguments = (Resource<TcpSocket>, Resource<Network>, IpSocketAddress);

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut creation = linker.instance("wasi:sockets/tcp-create-socket@0.2.12")?;
    creation.func_wrap("create-tcp-socket", |mut store, (family,): (IpAddressFamily,)| {
        for_guest(create(store.data_mut(), family))
    })?;

    let mut tcp = linker.instance(TCP)?;
    tcp.func_wrap_async(CONNECT, |mut store, arguments: Arguments| {
        Box::new(async move { for_guest(connect(store.data_mut(), arguments).await) })
    })?;
    // A socket cannot listen until it is bound.
    tcp.func_wrap("[method]tcp-socket.start-bind", |store, _: Arguments| {
        Ok((refuse::<()>(&store.data().call, "listen on a socket, or choose its own port"),))
    })?;

    let mut udp = linker.instance("wasi:sockets/udp-create-socket@0.2.12")?;
    udp.func_wrap("create-udp-socket", |store, _: (IpAddressFamily,)| {
        Ok((refuse::<Resource<UdpSocket>>(&store.data().call, "use UDP"),))
    })
}

/// It needs no grant, since only an attempt to connect tells which grant to name.
fn create(state: &mut State, family: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
    if state.table.iter_mut().filter(|resource| is_socket(*resource)).count() >= MAX_SOCKETS {
        let plugin = &state.call.terms.plugin;
        state.call.refuse(format!("{plugin} may not have more than {MAX_SOCKETS} sockets open"));
        return Err(ErrorCode::NewSocketLimit.into());
    }
    state.sockets().create_tcp_socket(family)
}

async fn connect(state: &mut State, (socket, network, address): Arguments) -> SocketResult<()> {
    let call = state.call.clone();
    call.caller.uses_surroundings();
    let checked = state.lookups.get_or_insert_default().check(SocketAddr::from(address), &call.terms.grants.network);
    if let Err(destination) = checked {
        deny(&call, &destination);
        return Err(ErrorCode::AccessDenied.into());
    }
    if !call.allow_side_effects().await {
        return Err(ErrorCode::AccessDenied.into());
    }
    state.sockets().start_connect(socket, network, address)
}

fn deny(call: &CallContext, destination: &Destination) {
    let mut denial = call.denial_of_host(&format!("connect to {destination}"), destination);
    if destination.may_be_for_http(&call.terms.grants.network) {
        denial = denial.with_caution(
            "It opened a socket, as most HTTP libraries do, and a grant for HTTP covers only wasi:http. \
             Its author can use the SDK's HTTP client, for which Toolbay does TLS and fills in secrets.",
        );
    }
    call.forget_refused_lookup(destination);
    call.record(denial);
}

fn refuse<T>(call: &CallContext, action: &str) -> Result<T, ErrorCode> {
    call.refuse(format!("{} may not {action}, and no grant allows it", call.terms.plugin));
    Err(ErrorCode::AccessDenied)
}
