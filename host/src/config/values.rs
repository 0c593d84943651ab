//! Values of the config that are checked as they are read, so that an error has their line.

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

const MAX_PLUGIN_NAME: usize = 48;

/// A `T`, written as a string.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source)?.parse().map(Self).map_err(Error::custom)
    }
}

/// A `T`, written as a table or as a string that stands for its main field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Short<T>(pub T);

impl<'de, T: Deserialize<'de> + FromStr<Err: Display>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de> + FromStr<Err: Display>> Visitor<'de> for Either<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string or a table")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table))
            }
        }
        source.deserialize_any(Either(PhantomData)).map(Self)
    }
}

/// Declares a checked wrapper, from a function that gives the value and a sentence on what is expected.
/// The error never repeats the text, which may be a secret that was put in the wrong place.
macro_rules! checked {
    ($(#[$doc:meta])* $name:ident($inner:ty), $expected:literal, $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Option<$inner> = $parse;
                parse(text).map(Self).ok_or_else(|| format!("expected {}", $expected))
            }
        }
    };
}

checked!(Size(u64), "a size above zero, such as \"64MiB\"", |text| {
    let size = text.parse::<bytesize::ByteSize>().ok()?.as_u64();
    (text.ends_with(char::is_alphabetic) && (1..1 << 60).contains(&size)).then_some(size)
});

checked!(Span(Duration), "a time above zero and up to a year, such as \"30s\" or \"2m\"", |text| {
    humantime::parse_duration(text).ok().filter(|span| !span.is_zero() && span.as_secs() <= 366 * 24 * 3600)
});

checked!(Range(ipnet::IpNet), "an address or a range, such as \"10.1.0.0/16\"", |text| {
    text.parse().ok().or_else(|| Some(text.parse::<IpAddr>().ok()?.into()))
});

checked!(Address(SocketAddr), "a port, or an address such as \"127.0.0.1:8420\"", |text| {
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':').parse();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).ok().or_else(|| text.parse().ok())
});

checked!(WebAddress(url::Url), "an address such as \"https://app.example.com\"", |text| {
    url::Url::parse(text).ok().filter(url::Url::has_host)
});

checked!(PluginName(String), "a plugin's name: up to 48 lower-case letters, digits and hyphens", |text| {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    ((1..=MAX_PLUGIN_NAME).contains(&text.len()) && text.chars().all(is_allowed) && !text.starts_with('-'))
        .then(|| text.into())
});

checked!(Variable(String), "a variable's name: letters, digits and underscores", |text| {
    (!text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then(|| text.into())
});

checked!(Name(String), "the name of a tenant or a subject: 1 to 256 bytes, with no control characters", |text| {
    ((1..=256).contains(&text.len()) && !text.chars().any(char::is_control)).then(|| text.into())
});

checked!(Scope(String), "a scope: ASCII with no spaces, quotes or backslashes", |text| {
    (!text.is_empty() && text.bytes().all(|b| b.is_ascii_graphic() && b != b'"' && b != b'\\')).then(|| text.into())
});

checked!(
    #[derive(Copy)]
    Rate(governor::Quota),
    "a rate such as \"100/s\", \"600/m\" or \"1000/h\"",
    |text| {
        let (count, period) = text.split_once('/')?;
        let count = count.trim().parse().ok().filter(|count: &std::num::NonZeroU32| count.get() <= 100_000_000)?;
        match period.trim() {
            "s" => Some(governor::Quota::per_second(count)),
            "m" | "min" => Some(governor::Quota::per_minute(count)),
            "h" => Some(governor::Quota::per_hour(count)),
            _ => None,
        }
    }
);

checked!(
    #[derive(Copy, Eq, Hash)]
    KeyDigest([u8; 32]),
    "a key's digest, as `toolbay key add` writes it: \"sha256:\" and 64 hex digits",
    |text| hex::decode(text.strip_prefix("sha256:")?).ok()?.try_into().ok()
);

impl KeyDigest {
    pub fn of(key: &str) -> Self {
        Self(<sha2::Sha256 as sha2::Digest>::digest(key).into())
    }
}

impl Display for KeyDigest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sha256:{}", hex::encode(self.0))
    }
}

/// A table whose keys are each a checked `K`.
#[derive(Clone, Debug, PartialEq)]
pub struct Keyed<K, V>(pub Vec<(K, V)>);

impl<K: PartialEq + Clone, V: Clone> Keyed<K, V> {
    /// The value of `key`, which is added as the default if it is missing.
    pub fn get_or_add(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        let index = match self.0.iter().position(|(existing, _)| *existing == key) {
            Some(index) => index,
            None => {
                self.0.push((key, V::default()));
                self.0.len() - 1
            }
        };
        &mut self.0[index].1
    }

    pub fn get(&self, wanted: &K) -> Option<&V> {
        self.0.iter().find(|(key, _)| key == wanted).map(|(_, value)| value)
    }

    /// Adds the entries of `base`. Where both have a key, `merge` gets this one's value and that one's.
    pub fn over(self, base: &Self, merge: impl Fn(V, &V) -> V) -> Self {
        let mut all: Vec<_> = base.0.iter().filter(|(key, _)| self.get(key).is_none()).cloned().collect();
        all.extend(self.0.into_iter().map(|(key, own)| match base.get(&key) {
            Some(base) => (key, merge(own, base)),
            None => (key, own),
        }));
        Self(all)
    }
}

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: FromStr<Err: Display>, V: Deserialize<'de>> Deserialize<'de> for Keyed<K, V> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Self::default())
    }
}

impl<'de, K: FromStr<Err: Display>, V: Deserialize<'de>> Visitor<'de> for Keyed<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = table.next_entry()? {
            self.0.push((key, value));
        }
        Ok(self)
    }
}
