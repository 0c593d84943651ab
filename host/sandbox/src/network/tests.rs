//! Resolving and proxies, with an injected resolver. Every address in it is on loopback.

use super::{Dialer, Lookup, Lookups, Network, connect::ConnectError};
use futures_util::FutureExt;
use http_body_util::{BodyExt, Empty};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use std::net::IpAddr;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

/// Answers every request with `status`, and records each one's first line.
async fn mock(status: u16) -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, seen) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
    let record = seen.clone();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut request = [0; 4096];
            let length = stream.read(&mut request).await.unwrap();
            record
                .lock()
                .push(String::from_utf8_lossy(&request[..length]).lines().next().unwrap_or_default().to_owned());
            let _ = stream
                .write_all(format!("HTTP/1.1 {status} x\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").as_bytes())
                .await;
        }
    });
    (port, seen)
}

/// The resolver gives each of `answers` once, in order, and then fails.
fn network(rule: &str, private: &[&str], answers: &[&str], proxies: Matcher) -> Network {
    let answers: Vec<Vec<IpAddr>> = answers
        .iter()
        .rev()
        .map(|answer| answer.split(' ').map(|address| address.parse().unwrap()).collect())
        .collect();
    let answers = Mutex::new(answers);
    let resolve = move |_| std::future::ready(answers.lock().pop().ok_or(std::io::ErrorKind::NotFound.into())).boxed();
    let private_network = private.iter().map(|range| range.parse().unwrap()).collect();
    Network::new(vec![rule.parse().unwrap()], private_network, Arc::new(Dialer::new(Box::new(resolve), proxies)))
}

async fn get(network: &Network, url: &str) -> Result<u16, String> {
    let request = http::Request::get(url).body(Empty::new().map_err(Into::into).boxed_unsync()).unwrap();
    let response = network.client().request(request).await;
    response
        .map(|response| response.status().as_u16())
        .map_err(|error| ConnectError::within(&error).map(ToString::to_string).unwrap_or_default())
}

fn direct() -> Matcher {
    Matcher::builder().build_lossy()
}

#[tokio::test]
async fn a_name_reaches_a_private_address_only_in_a_listed_range() {
    let (port, seen) = mock(200).await;
    let url = format!("http://api.test:{port}/");
    for rule in ["http://api.test:*", "http://*:*"] {
        for answer in ["127.0.0.1", "::ffff:127.0.0.1"] {
            for private in [&[][..], &["127.9.0.0/16"]] {
                assert_eq!(
                    get(&network(rule, private, &[answer], direct()), &url).await.unwrap_err(),
                    "it resolves to the private address 127.0.0.1"
                );
            }
        }
    }
    assert!(seen.lock().is_empty());
    assert_eq!(get(&network("http://*:*", &["127.0.0.0/24"], &["127.0.0.1"], direct()), &url).await, Ok(200));
}

#[tokio::test]
async fn only_the_address_that_was_checked_is_dialled() {
    let (port, seen) = mock(200).await;
    let url = format!("http://api.test:{port}/");
    // The mock is on 127.0.0.1, which is refused, and nothing listens on the allowed address.
    let rebinding = network("http://api.test:*", &["127.0.0.2/32"], &["127.0.0.1 127.0.0.2", "127.0.0.1"], direct());
    assert!(get(&rebinding, &url).await.unwrap_err().contains("refused"));
    assert!(get(&rebinding, &url).await.unwrap_err().contains("private address"));
    assert!(seen.lock().is_empty());
}

#[tokio::test]
async fn localhost_is_never_left_to_the_resolver() {
    let (port, _) = mock(200).await;
    assert_eq!(
        get(&network("http://localhost:*", &[], &[], direct()), &format!("http://localhost:{port}/")).await,
        Ok(200)
    );
}

#[tokio::test]
async fn a_proxy_gets_the_checked_address_and_a_name_only_if_it_was_granted_exactly() {
    for (rule, answers, bypass, expected) in [
        ("*.test", &["127.0.0.1"][..], "", &["127.0.0.1"][..]),
        ("api.test", &["127.0.0.1"], "", &["127.0.0.1", "api.test"]),
        ("api.test", &[], "", &["api.test"]),
        ("*.test", &[], "", &[]),
        ("api.test", &["127.0.0.9"], "", &[]),
        ("api.test", &["127.0.0.1"], "api.test", &[]),
    ] {
        let ((proxy, asked), (port, reached)) = (mock(403).await, mock(200).await);
        let proxies = Matcher::builder().https(format!("http://127.0.0.1:{proxy}")).no(bypass).build_lossy();
        let network = network(&format!("{rule}:*"), &["127.0.0.1/32"], answers, proxies);
        get(&network, &format!("https://api.test:{port}/")).await.unwrap_err();
        assert_eq!(
            *asked.lock(),
            expected.iter().map(|target| format!("CONNECT {target}:{port} HTTP/1.1")).collect::<Vec<_>>(),
            "{rule}"
        );
        assert_eq!(reached.lock().len(), usize::from(!bypass.is_empty()));
    }
}

#[tokio::test]
async fn tls_starts_inside_a_proxys_tunnel() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxies =
        Matcher::builder().https(format!("http://user:word@{}", listener.local_addr().unwrap())).build_lossy();
    let network = network("api.test", &["127.0.0.1/32"], &["127.0.0.1"], proxies);
    let proxy = async {
        let (mut stream, mut buffer) = (listener.accept().await.unwrap().0, [0; 4096]);
        let length = stream.read(&mut buffer).await.unwrap();
        assert!(String::from_utf8_lossy(&buffer[..length]).contains("Basic dXNlcjp3b3Jk"));
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
        let length = stream.read(&mut buffer).await.unwrap();
        buffer[..length].to_vec()
    };
    let (hello, _) = tokio::join!(proxy, get(&network, "https://api.test/"));
    assert!(hello[0] == 0x16 && hello.windows(8).any(|name| name == b"api.test"), "a TLS hello for the name");
}

/// Looks `name` up, and says what a connection to its first address would need on each of `ports`.
async fn try_ports(network: &Network, name: &str, ports: &[u16]) -> Result<Vec<String>, String> {
    let mut lookups = Lookups::default();
    let address = match lookups.look_up(name, Some(network)).await {
        Lookup::Found(addresses) => addresses[0],
        Lookup::NotGranted(_, stand_in) => stand_in,
        Lookup::Failed(_, cause) => return Err(cause.to_string()),
        Lookup::Malformed => return Err("malformed".into()),
    };
    let need = |port: &u16| match lookups.check((address, *port).into(), &network.policy.hosts) {
        Ok(()) => "nothing".into(),
        Err(destination) => destination.to_string(),
    };
    Ok(ports.iter().map(need).collect())
}

#[tokio::test]
async fn a_socket_reaches_a_granted_names_checked_addresses_on_its_port_alone() {
    let rule = "tcp://db.test:5432";
    let private = network(rule, &[], &["127.0.0.1"], direct());
    assert_eq!(try_ports(&private, "db.test", &[]).await.unwrap_err(), "it resolves to the private address 127.0.0.1");

    let listed = network(rule, &["127.0.0.2/32"], &["127.0.0.1 127.0.0.2"], direct());
    assert_eq!(try_ports(&listed, "DB.test.", &[5432, 22]).await.unwrap(), ["nothing", "tcp://db.test:22"]);
    assert_eq!(try_ports(&listed, "127.0.0.2", &[5432]).await.unwrap(), ["tcp://127.0.0.2:5432"]);
    assert_eq!(try_ports(&listed, "::ffff:127.0.0.2", &[5432]).await.unwrap(), ["tcp://127.0.0.2:5432"]);
}

#[tokio::test]
async fn a_name_without_a_tcp_grant_never_reaches_the_resolver() {
    for rule in ["tcp://db.test:5432", "other.test:5432"] {
        let dialer = Dialer::new(Box::new(|name| panic!("{name} was resolved")), direct());
        let network = Network::new(vec![rule.parse().unwrap()], Vec::new(), Arc::new(dialer));
        assert_eq!(try_ports(&network, "other.test", &[5432]).await.unwrap(), ["tcp://other.test:5432"]);
        assert_eq!(try_ports(&network, "a b", &[]).await.unwrap_err(), "malformed");
    }
}
