use bytes::BytesMut;
use serde_json::Value;
use toolbay_protocol::framing::{Decoder, Flaw, Framing};
use toolbay_protocol::jsonrpc::{self, Message, Payload};
use toolbay_protocol::{Client, Reply, Request, Revision, json};

fn frames(stream: &[u8], chunk: usize) -> (Vec<Result<Vec<u8>, Flaw>>, Framing) {
    let (mut decoder, mut buffer, mut found) = (Decoder::default(), BytesMut::new(), Vec::new());
    for part in stream.chunks(chunk) {
        buffer.extend_from_slice(part);
        found.extend(std::iter::from_fn(|| decoder.decode(&mut buffer)));
    }
    found.extend(decoder.finish(&mut buffer));
    (found.into_iter().map(|frame| frame.map(Vec::from).map_err(|bad| bad.flaw)).collect(), decoder.framing())
}

/// How a stream is cut never changes what it means.
pub fn framing(stream: &[u8]) {
    let whole = frames(stream, usize::MAX);
    for chunk in [1, 2, 7] {
        assert_eq!(frames(stream, chunk), whole);
    }
}

/// JSON reads back as it was written, and each refusal is one line of JSON with its request's id.
pub fn messages(text: &[u8]) {
    if let Ok(value) = json::parse(text) {
        assert_eq!(json::write(&value), value.to_string());
        assert_eq!(json::parse(value.to_string().as_bytes()).ok(), Some(value));
    }
    let read = |reply: &[u8]| {
        assert!(!reply.contains(&b'\n'));
        serde_json::from_slice::<Value>(reply).unwrap()
    };
    let messages = match jsonrpc::parse(text, json::MAX_VALUES) {
        Ok((Payload::One(message), _)) => vec![message],
        Ok((Payload::Batch(messages), _)) => messages,
        Err(error) => {
            assert!(read(&error.encode(None))["error"]["code"].is_i64());
            Vec::from_iter(jsonrpc::salvage(text, &error))
        }
    };
    let client = Client::assumed(Revision::NEWEST_STATEFUL);
    for message in messages {
        let Message::Request { id, method, params } = message else { continue };
        let reply =
            Request::decode(&method, params, || client.clone().into()).map_or_else(Reply::Error, |_| Reply::Empty);
        assert_eq!(read(&reply.encode(&id, &client).body)["id"], serde_json::json!(id));
    }
}
