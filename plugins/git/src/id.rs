//! The name of an object.

use std::fmt;
use std::hash::{Hash, Hasher};

/// The hash function of a repository, by libgit2's numbers.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[repr(u8)]
pub enum Algorithm {
    Sha1 = 1,
    Sha256 = 2,
}

impl Algorithm {
    pub fn bytes(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }
}

/// It has the layout of libgit2's `git_oid`. The bytes that SHA-1 does not fill are zero.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct Id {
    algorithm: Algorithm,
    digest: [u8; 32],
}

impl Id {
    /// Stands for no object.
    pub fn zero(algorithm: Algorithm) -> Self {
        Self { algorithm, digest: [0; 32] }
    }

    /// Takes as many bytes from the start of `bytes` as the algorithm gives.
    pub fn from_bytes(algorithm: Algorithm, bytes: &[u8]) -> Option<Self> {
        let mut id = Self::zero(algorithm);
        id.digest[..algorithm.bytes()].copy_from_slice(bytes.get(..algorithm.bytes())?);
        Some(id)
    }

    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        let mut id = match hex.len() {
            40 => Self::zero(Algorithm::Sha1),
            64 => Self::zero(Algorithm::Sha256),
            _ => return None,
        };
        for (byte, pair) in id.digest.iter_mut().zip(hex.chunks_exact(2)) {
            let high = char::from(pair[0]).to_digit(16)?;
            let low = char::from(pair[1]).to_digit(16)?;
            *byte = (high * 16 + low) as u8;
        }
        Some(id)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.digest[..self.algorithm.bytes()]
    }

    pub fn is_zero(&self) -> bool {
        self.digest == [0; 32]
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.digest[..8]);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digits = self.bytes().iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let hex: String = digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect();
        formatter.write_str(&hex)
    }
}
