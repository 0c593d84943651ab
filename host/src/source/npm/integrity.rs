//! The hashes of tarballs, in the Subresource Integrity form that npm uses: `sha512-BASE64`.

use anyhow::{Context, ensure};
use aws_lc_rs::digest::{self, Algorithm};
use base64::prelude::{BASE64_STANDARD, Engine};

/// The strongest comes first. Packages from before 2017 have only SHA-1.
static ALGORITHMS: [(&str, &Algorithm); 4] = [
    ("sha512-", &digest::SHA512),
    ("sha384-", &digest::SHA384),
    ("sha256-", &digest::SHA256),
    ("sha1-", &digest::SHA1_FOR_LEGACY_USE_ONLY),
];

fn hash((prefix, algorithm): (&str, &'static Algorithm), bytes: &[u8]) -> String {
    format!("{prefix}{}", BASE64_STANDARD.encode(digest::digest(algorithm, bytes)))
}

/// Whether it is what a lock file must have: one SHA-512.
pub(super) fn is_strong(integrity: &str) -> bool {
    integrity.starts_with("sha512-") && !integrity.contains(' ')
}

/// The SHA-512 in hex, if it [`is_strong`].
pub(super) fn in_hex(integrity: &str) -> Option<String> {
    BASE64_STANDARD.decode(integrity.strip_prefix("sha512-")?).ok().map(hex::encode)
}

/// Checks the bytes against the strongest of the `expected` hashes, if there are any, and gives their SHA-512.
pub(super) fn check(bytes: &[u8], expected: &str) -> anyhow::Result<String> {
    let strong = hash(ALGORITHMS[0], bytes);
    let hashes: Vec<_> = expected.split_whitespace().collect();
    if hashes.is_empty() || hashes.contains(&strong.as_str()) {
        return Ok(strong);
    }
    let is_used = |(prefix, _): &(&str, _)| hashes.iter().any(|hash| hash.starts_with(prefix));
    let algorithm = ALGORITHMS.into_iter().find(is_used);
    let found = hash(algorithm.with_context(|| format!("its integrity {expected:?} is of no known kind"))?, bytes);
    ensure!(hashes.contains(&found.as_str()), "its integrity is {found}, and should be {expected}");
    Ok(strong)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHA1_OF_ABC: &str = "sha1-qZk+NkcGgWq6PiVxeFDCbJzQ2J0=";

    #[test]
    fn the_strongest_hash_decides_and_sha512_is_what_is_kept() {
        let strong = check(b"abc", "").unwrap();
        assert!(strong.starts_with("sha512-3a81oZNherrMQXNJriBBMRLm"));
        assert_eq!(check(b"abc", SHA1_OF_ABC).unwrap(), strong);
        assert!(check(b"abd", SHA1_OF_ABC).is_err());
        assert!(check(b"abc", &format!("{SHA1_OF_ABC} sha512-AAAA")).is_err());
        assert!(check(b"abc", "md5-kAFQmDzST7DWlj99KOF/cg==").is_err());
    }
}
