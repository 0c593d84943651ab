//! The contract's `attachments` interface, through which a guest reads what travels in its component's file.

use crate::instance::State;
use crate::schedule;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;

/// A longer read is made in pieces of this size, between which other calls run and its own may be ended.
const PIECE: usize = 512 << 10;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/attachments@0.1.0")?;
    interface.func_wrap("size", |store, (name,): (String,)| {
        let attachments = store.data().call.resources.attachments.as_ref();
        Ok((attachments.and_then(|attachments| attachments.size(&name)),))
    })?;
    interface.func_wrap_async("read", |store, (name, offset, length): (String, u64, u32)| {
        Box::new(async move { Ok((read(store, &name, offset, length).await?,)) })
    })
}

async fn read(
    mut store: StoreContextMut<'_, State>,
    name: &str,
    offset: u64,
    length: u32,
) -> wasmtime::Result<Vec<u8>> {
    let call = store.data().call.clone();
    let found = call.resources.attachments.as_ref().and_then(|all| Some((all, all.size(name)?)));
    let Some((attachments, size)) = found else {
        wasmtime::bail!("it read the attachment {:?}, which it does not have", excerpt(name));
    };
    if offset.saturating_add(length.into()) > size {
        wasmtime::bail!("it read past the end of its attachment {:?}, which has {size} bytes", excerpt(name));
    }

    // The host's copy counts as the guest's memory. If the read fails, the instance ends and gives everything back.
    store.data_mut().meter.insist(length.into())?;
    let length = length as usize;
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        if !bytes.is_empty() {
            schedule::leave_place(&call.outlasted).await;
        }
        let piece = PIECE.min(length - bytes.len());
        attachments.read(name, offset + bytes.len() as u64, piece, &mut bytes).map_err(wasmtime::Error::from_anyhow)?;
    }
    store.data_mut().meter.give(length as u64);
    Ok(bytes)
}

fn excerpt(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}
