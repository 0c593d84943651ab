//! Looks up the names that a guest is granted, with the checks on their addresses that HTTP has.

use crate::denial::Denial;
use crate::instance::{Instance, State};
use crate::network::{ConnectError, Lookup};
use std::net::IpAddr;
use wasmtime::component::{Linker, Resource, ResourceType};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress};
use wasmtime_wasi::p2::{Network, Pollable, subscribe};

/// The guest gets it once the lookup has ended, so it is always ready.
struct Addresses(std::vec::IntoIter<IpAddr>);

#[wasmtime_wasi::async_trait]
impl Pollable for Addresses {
    async fn ready(&mut self) {}
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("wasi:sockets/ip-name-lookup@0.2.12")?;
    interface.resource("resolve-address-stream", ResourceType::host::<Addresses>(), |mut store, number| {
        store.data_mut().table.delete(Resource::<Addresses>::new_own(number))?;
        Ok(())
    })?;
    interface.func_wrap_async("resolve-addresses", |mut store, (_, name): (Resource<Network>, String)| {
        Box::new(async move {
            let instance = store.data_mut();
            match look_up(instance, &name).await {
                Ok(addresses) => Ok((Ok(instance.table.push(Addresses(addresses.into_iter()))?),)),
                Err(code) => Ok((Err(code),)),
            }
        })
    })?;
    interface.func_wrap(
        "[method]resolve-address-stream.resolve-next-address",
        |mut store, (addresses,): (Resource<Addresses>,)| {
            let next = store.data_mut().table.get_mut(&addresses)?.0.next();
            Ok((Ok::<_, ErrorCode>(next.map(IpAddress::from)),))
        },
    )?;
    interface
        .func_wrap("[method]resolve-address-stream.subscribe", |mut store, (addresses,): (Resource<Addresses>,)| {
            Ok((subscribe(&mut store.data_mut().table, addresses)?,))
        })
}

async fn look_up(instance: &mut Instance, name: &str) -> Result<Vec<IpAddr>, ErrorCode> {
    let call = instance.call.clone();
    call.caller.uses_surroundings();
    // A name that a wildcard matches can itself carry data to whoever answers for it.
    if call.terms.grants.network.iter().any(|rule| rule.is_tcp()) && !call.allow_side_effects().await {
        return Err(ErrorCode::AccessDenied);
    }
    let plugin = &call.terms.plugin;
    match instance.lookups.get_or_insert_default().look_up(name, call.resources.network.as_deref()).await {
        Lookup::Found(addresses) => Ok(addresses),
        Lookup::NotGranted(host, stand_in) => {
            let advice = call.terms.remedy.around(plugin, &format!("--network tcp://{host}:PORT"));
            let text =
                format!("{plugin} may not look up {host}, and was given {stand_in}, which leads nowhere\n{advice}");
            call.note_refused_lookup(host, Denial::without_grant(text));
            Ok(vec![stand_in])
        }
        Lookup::Failed(host, ConnectError::Private(address)) => {
            call.deny_private_address(host, address);
            Err(ErrorCode::AccessDenied)
        }
        Lookup::Failed(_, ConnectError::Timeout) => Err(ErrorCode::TemporaryResolverFailure),
        Lookup::Failed(..) => Err(ErrorCode::NameUnresolvable),
        Lookup::Malformed => Err(ErrorCode::InvalidArgument),
    }
}
