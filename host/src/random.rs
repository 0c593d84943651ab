//! Ids that a client must not be able to guess.

/// 128 random bits in hex.
pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}
