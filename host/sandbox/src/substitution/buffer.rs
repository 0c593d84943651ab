//! A request's body while the host holds it.

use crate::call_context::CallContext;
use crate::meter::MemoryCharge;

/// The most bytes of a body whose fields are looked into.
pub(super) const MAX_BODY: usize = 1 << 20;

/// Bytes that count against the memory of the tenant and the host for as long as they are held.
#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    _charge: Option<MemoryCharge>,
    /// Whether the request cannot do without it, so that idle instances must give way.
    is_essential: bool,
}

/// Why a buffer took no more.
#[derive(Clone, Copy)]
pub(crate) enum Overflow {
    TooLarge,
    NoMemory,
}

impl Buffer {
    pub fn essential() -> Self {
        Self { is_essential: true, ..Self::default() }
    }

    /// It gives `None` if there is too little memory left.
    pub fn holding(call: &CallContext, bytes: Vec<u8>) -> Option<Self> {
        let charge = MemoryCharge::take(call, bytes.capacity() as u64).ok()?;
        Some(Self { bytes, _charge: Some(charge), is_essential: true })
    }

    /// If it fails, the buffer is as it was.
    pub fn append(&mut self, call: &CallContext, chunk: &[u8]) -> Result<(), Overflow> {
        let length = self.bytes.len() + chunk.len();
        if length > MAX_BODY {
            return Err(Overflow::TooLarge);
        }
        if length > self.bytes.capacity() {
            let capacity = length.next_power_of_two();
            let charge = if self.is_essential {
                MemoryCharge::take(call, capacity as u64).ok()
            } else {
                MemoryCharge::take_if_free(call, capacity as u64)
            };
            self._charge = Some(charge.ok_or(Overflow::NoMemory)?);
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
