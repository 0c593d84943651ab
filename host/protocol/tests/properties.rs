//! Properties of the framing and the message parser.

use bytes::BytesMut;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolbay_protocol::framing::{Decoder, Flaw, Frame, Framing};
use toolbay_protocol::jsonrpc::{self, Message, Payload};
use toolbay_protocol::{Client, Error, Id, MAX_MESSAGE, Request, Revision, json};

fn decode(stream: &[u8], chunk: usize) -> (Vec<Result<Vec<u8>, Flaw>>, Framing) {
    let (mut decoder, mut buffer, mut frames) = (Decoder::default(), BytesMut::new(), Vec::<Frame>::new());
    for chunk in stream.chunks(chunk) {
        buffer.extend_from_slice(chunk);
        frames.extend(std::iter::from_fn(|| decoder.decode(&mut buffer)));
        assert!(buffer.len() <= MAX_MESSAGE + 1, "the decoder holds too much");
    }
    frames.extend(decoder.finish(&mut buffer));
    (frames.into_iter().map(|frame| frame.map(Vec::from).map_err(|bad| bad.flaw)).collect(), decoder.framing())
}

fn values() -> impl Strategy<Value = Value> {
    let key =
        "jsonrpc|id|method|params|result|error|name|uri|_meta|arguments|ref|\\$serde_json::private::RawValue|.{0,3}";
    let fraction = any::<f64>().prop_filter("integers are normalized", |number| number.fract() != 0.0);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        any::<i64>().prop_map_into(),
        fraction.prop_map_into(),
        "(?s).{0,8}".prop_map_into()
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map_into(),
            prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter)
        ]
    })
}

fn framings() -> impl Strategy<Value = Framing> {
    prop_oneof![Just(Framing::Lines), Just(Framing::Headers)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn messages_survive_any_chunking(values in prop::collection::vec(values(), 1..5), framing in framings(), chunk in 1..80usize) {
        let messages: Vec<_> = values.iter().map(|value| json!([value]).to_string().into_bytes()).collect();
        let mut stream = Vec::new();
        messages.iter().for_each(|message| framing.write(message, &mut stream));
        prop_assert_eq!(decode(&stream, chunk), (messages.into_iter().map(Ok).collect(), framing));
    }

    #[test]
    fn chunking_never_changes_what_noise_means(noise in "(Content-Length: |content-type:|[0-9]|\r\n|\n|\\{|\u{feff}|.){0,30}", chunk in 1..9usize) {
        prop_assert_eq!(decode(noise.as_bytes(), chunk), decode(noise.as_bytes(), 1 << 20));
    }

    #[test]
    fn the_message_after_noise_is_read(noise in prop::collection::vec(any::<u8>(), 0..40), framing in framings(), chunk in 1..9usize) {
        let mut stream = Vec::new();
        framing.write(b"{}", &mut stream);
        stream.extend(noise.iter().chain(b"\r\n"));
        framing.write(b"[1]", &mut stream);
        prop_assert_eq!(decode(&stream, chunk).0.pop(), Some(Ok(b"[1]".to_vec())));
    }

    #[test]
    fn json_reads_back_as_it_was_written(value in values()) {
        let long = json!([value.to_string().repeat(30), "é".repeat(200) + "\n", value]);
        prop_assert_eq!(json::write(&long), long.to_string());
        prop_assert_eq!(json::parse(value.to_string().as_bytes()).unwrap(), value);
    }

    #[test]
    fn a_request_keeps_its_id_and_gets_a_request_or_a_proper_error(id in any::<i64>(), params in values(), method in "tools/call|initialize|completion/complete|resources/read|.{0,9}") {
        let text = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string();
        let (found, error) = match jsonrpc::parse(text.as_bytes(), json::MAX_VALUES).unwrap().0 {
            Payload::One(Message::Request { id, method, params }) => (Some(id), Request::decode(&method, params, || Client::assumed(Revision::V2025_06_18).into()).err()),
            Payload::One(Message::Invalid { id, error }) => (id, Some(error)),
            other => panic!("{other:?}"),
        };
        prop_assert_eq!(found, Some(Id::Number(id.into())));
        prop_assert!(error.is_none_or(|error| [Error::INVALID_PARAMS, Error::NO_METHOD].contains(&error.code)));
    }

    #[test]
    fn a_damaged_message_is_a_parse_error_exactly_when_it_is_not_json(value in values(), place in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut text = json!({"jsonrpc": "2.0", "result": value}).to_string().replace('$', "").into_bytes();
        *place.get_mut(&mut text) = byte;
        let refused = jsonrpc::parse(&text, json::MAX_VALUES).is_err_and(|error| error.code == Error::PARSE && !error.encode(None).contains(&b'\n'));
        prop_assert_eq!(refused, serde_json::from_slice::<Value>(&text).is_err());
    }
}

#[test]
fn the_size_limit_is_exact_and_the_next_message_is_read() {
    for framing in [Framing::Lines, Framing::Headers] {
        let mut stream = Vec::new();
        for length in [MAX_MESSAGE, MAX_MESSAGE + 1, 2] {
            framing.write(&vec![b'{'; length], &mut stream);
        }
        let lengths: Vec<_> =
            decode(&stream, 1 << 20).0.into_iter().map(|frame| frame.map(|message| message.len())).collect();
        assert_eq!(lengths, [Ok(MAX_MESSAGE), Err(Flaw::TooLarge), Ok(2)]);
    }
}
