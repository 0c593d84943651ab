//! Decides which addresses an instance's sockets may connect to.
//!
//! A guest looks a name up, and then connects to an address. So an address is open on a port if a rule names it, or if
//! the instance got it for a name that is granted with that port.

use super::client::Network;
use super::connect::{CONNECT_TIMEOUT, ConnectError};
use super::rule::{Destination, Rule, parse_host};
use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use url::Host;

/// A guest that connects to what it has just looked up needs only the latest.
const MAX_REMEMBERED: usize = 256;
/// A name has at most 253 characters, and normalizing a far longer one would take time that no limit bounds.
const MAX_NAME_BYTES: usize = 1024;
/// Stand-ins are in 240.0.0.0/4, which is reserved and routed nowhere.
const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(240, 0, 0, 1);

/// The names that one instance has looked up.
#[derive(Default)]
pub(crate) struct Lookups {
    /// The newest is first.
    answers: VecDeque<Answer>,
    stand_in_count: u16,
}

struct Answer {
    host: Host,
    addresses: Vec<IpAddr>,
    is_stand_in: bool,
}

#[derive(Debug)]
pub(crate) enum Lookup {
    Found(Vec<IpAddr>),
    /// No resolver was asked. A lookup does not say which port the guest wants, so the guest gets a stand-in, and its
    /// attempt to connect to that tells which grant it needs.
    NotGranted(Host, IpAddr),
    Failed(Host, ConnectError),
    Malformed,
}

impl Lookups {
    pub async fn look_up(&mut self, name: &str, network: Option<&Network>) -> Lookup {
        if name.len() > MAX_NAME_BYTES {
            return Lookup::Malformed;
        }
        if let Ok(address) = name.parse() {
            return Lookup::Found(vec![address]);
        }
        let host = match parse_host(name) {
            None => return Lookup::Malformed,
            Some(Host::Ipv4(address)) => return Lookup::Found(vec![address.into()]),
            Some(Host::Ipv6(address)) => return Lookup::Found(vec![address.into()]),
            Some(host) => host,
        };
        let is_granted = |network: &&Network| network.policy.hosts.iter().any(|rule| rule.opens_tcp_to(&host));
        let Some(network) = network.filter(is_granted) else {
            let address = IpAddr::from(Ipv4Addr::from(FIRST_STAND_IN.to_bits() + u32::from(self.stand_in_count)));
            self.stand_in_count = self.stand_in_count.wrapping_add(1);
            self.remember(Answer { host: host.clone(), addresses: vec![address], is_stand_in: true });
            return Lookup::NotGranted(host, address);
        };
        let resolving = tokio::time::timeout(CONNECT_TIMEOUT, network.policy.addresses(&host));
        match resolving.await.unwrap_or(Err(ConnectError::Timeout)) {
            Ok(addresses) => {
                self.remember(Answer { host, addresses: addresses.clone(), is_stand_in: false });
                Lookup::Found(addresses)
            }
            Err(cause) => Lookup::Failed(host, cause),
        }
    }

    fn remember(&mut self, answer: Answer) {
        self.answers.push_front(answer);
        self.answers.truncate(MAX_REMEMBERED);
    }

    /// The error is the destination as the guest knows it, which is what it would have to be granted.
    pub fn check(&self, socket: SocketAddr, rules: &[Rule]) -> Result<(), Destination> {
        let address = socket.ip().to_canonical();
        let is_granted = |destination: &Destination| rules.iter().any(|rule| rule.matches(destination));
        let mut refused_name = None;
        for answer in self.answers.iter().filter(|answer| answer.addresses.contains(&address)) {
            let named = Destination::tcp(answer.host.clone(), socket.port());
            if answer.is_stand_in {
                return Err(named);
            }
            if is_granted(&named) {
                return Ok(());
            }
            refused_name.get_or_insert(named);
        }
        let host = match address {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        let literal = Destination::tcp(host, socket.port());
        if is_granted(&literal) {
            return Ok(());
        }
        Err(refused_name.unwrap_or(literal))
    }
}
