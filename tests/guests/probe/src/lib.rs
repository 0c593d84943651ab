//! Uses each grant as a test tells it to, as directly as WASI allows.

mod file_steps;

mod config {
    wit_bindgen::generate!({
        inline: "
            package test:probe;
            world probe {
                import wasi:config/store@0.2.0-rc.1;
                import wasi:config/store@0.2.0-draft;
            }
            package wasi:config@0.2.0-rc.1 {
                interface store {
                    variant error { upstream(string), io(string) }
                    get: func(key: string) -> result<option<string>, error>;
                }
            }
            package wasi:config@0.2.0-draft {
                interface store {
                    variant error { upstream(string), io(string) }
                    get-all: func() -> result<list<tuple<string, string>>, error>;
                }
            }
        ",
        generate_all,
    });
}

#[toolbay_sdk::plugin(needs(
    read = "to test",
    network = ["api.example.com"],
    client = ["roots"],
    env(GREETING = "what to say"),
    secrets(TOKEN(description = "for the API", hosts = ["api.example.com"], places = ["query:key"])),
))]
mod probe {
    use crate::config::wasi::{config0_2_0_draft, config0_2_0_rc_1};
    use std::collections::BTreeMap;
    use std::io::Read;
    use toolbay_sdk::bindings::wasi::keyvalue::{atomics, batch, store};
    use toolbay_sdk::{Context, Error, Level, Result, Value, folders, http, json, storage};
    use wasip2::filesystem::preopens::get_directories;
    use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
    use wasip2::http::types::{Fields, OutgoingRequest, Scheme};

    fn debug(error: impl std::fmt::Debug) -> Error {
        Error::new(format!("{error:?}"))
    }

    #[tool]
    fn settings(key: &str) -> Result<Value> {
        let all: BTreeMap<_, _> = config0_2_0_draft::store::get_all().map_err(debug)?.into_iter().collect();
        let one = config0_2_0_rc_1::store::get(key).map_err(debug)?;
        Ok(json!({"env": std::env::vars().collect::<BTreeMap<_, _>>(), "all": all, "one": one}))
    }

    /// Tries every way out with a variable's value, and gives its length.
    #[tool]
    fn leak(context: &Context, variable: &str, panic: bool) -> Result<String> {
        let value = std::env::var(variable)?;
        let (first, second) = value.split_at(value.len() / 2);
        eprint!("{first}");
        eprintln!("{second}");
        context.log(Level::Error, &value);
        context.progress(1.0, None, Some(&value));
        assert!(!panic, "{value}");
        Ok(format!("{} {value}", value.len()))
    }

    #[tool]
    fn read(path: &str) -> Result<String> {
        Ok(std::fs::read_to_string(path)?)
    }

    #[tool]
    fn write(path: &str, text: &str) -> Result {
        Ok(std::fs::write(path, text)?)
    }

    /// Passes paths to the host as they are. `from` and `to` each name a granted folder.
    #[tool]
    fn raw(operation: &str, from: &str, path: &str, to: Option<String>, other: Option<String>) -> Result<String> {
        let folders = get_directories();
        let folder =
            |at: &str| folders.iter().find(|(_, path)| path == at).map(|(folder, _)| folder).ok_or("not granted");
        let (base, target, other) = (folder(from)?, folder(to.as_deref().unwrap_or(from))?, other.unwrap_or_default());
        let open = |how, access| base.open_at(PathFlags::SYMLINK_FOLLOW, path, how, access);
        let done = match operation {
            "read" => {
                let (file, mut text) = (open(OpenFlags::empty(), DescriptorFlags::READ).map_err(debug)?, String::new());
                file.read_via_stream(0).map_err(debug)?.read_to_string(&mut text)?;
                return Ok(text);
            }
            "truncate" => open(OpenFlags::TRUNCATE, DescriptorFlags::READ).map(drop),
            "create" => open(OpenFlags::CREATE, DescriptorFlags::WRITE).map(drop),
            "unlink" => base.unlink_file_at(path),
            "rename" => base.rename_at(path, target, &other),
            "link" => base.link_at(PathFlags::empty(), path, target, &other),
            "symlink" => base.symlink_at(&other, path),
            _ => return Err(Error::invalid_arguments(operation)),
        };
        done.map(|()| "done".into()).map_err(debug)
    }

    /// Does each step in the granted folder `at`, and says how each one ended.
    #[tool]
    fn file_steps(at: &str, steps: &[String]) -> Result<Value> {
        Ok(json!({"ended": crate::file_steps::run(at, steps)?}))
    }

    /// The body is in hex as well, which shows what the guest saw and is past the result's redaction.
    #[tool]
    fn request(
        url: &str,
        method: Option<String>,
        headers: Option<BTreeMap<String, String>>,
        body: Option<String>,
        swallow: Option<bool>,
    ) -> Result<Value> {
        let request = http::request(method.as_deref().unwrap_or("GET"), url).body(body.unwrap_or_default());
        match headers.iter().flatten().fold(request, |request, (name, value)| request.header(name, value)).send() {
            Ok(response) => {
                let seen = format!("{:?}{}", response.headers, response.text());
                Ok(
                    json!({"status": response.status, "body": response.text(), "seen": seen.bytes().map(|b| format!("{b:02x}")).collect::<String>()}),
                )
            }
            Err(_) if swallow == Some(true) => Ok(json!({})),
            Err(error) => Err(error),
        }
    }

    /// Starts them all before it waits for any, and counts the successes.
    #[tool]
    fn fan_out(authority: &str, path: &str, count: usize) -> Result<usize> {
        let start = |_| {
            let request = OutgoingRequest::new(Fields::new());
            request
                .set_scheme(Some(&Scheme::Http))
                .and(request.set_authority(Some(authority)))
                .and(request.set_path_with_query(Some(path)))
                .map_err(debug)?;
            wasip2::http::outgoing_handler::handle(request, None).map_err(debug)
        };
        let pending = (0..count).map(start).collect::<Result<Vec<_>>>()?;
        let succeeded = pending.into_iter().map(|response| {
            response.subscribe().block();
            matches!(response.get(), Some(Ok(Ok(_))))
        });
        Ok(succeeded.filter(|ok| *ok).count())
    }

    /// Makes requests with a long method and keeps them, either unsent or begun at `authority`.
    #[tool]
    fn hoard(count: usize, method_bytes: usize, authority: Option<String>) -> Result {
        let method = wasip2::http::types::Method::Other("X".repeat(method_bytes));
        let mut unsent = Vec::new();
        let mut begun = Vec::new();
        for _ in 0..count {
            let request = OutgoingRequest::new(Fields::new());
            request.set_method(&method).map_err(debug)?;
            request.set_scheme(Some(&Scheme::Http)).map_err(debug)?;
            request.set_authority(authority.as_deref()).map_err(debug)?;
            request.set_path_with_query(Some("/")).map_err(debug)?;
            match authority {
                Some(_) => {
                    let body = request.body().map_err(debug)?;
                    begun.push((body, wasip2::http::outgoing_handler::handle(request, None).map_err(debug)?));
                }
                None => unsent.push(request),
            }
        }
        Ok(())
    }

    /// Posts a body of no declared length, a piece at a time, and gives the status.
    #[tool]
    fn upload(authority: &str, content_type: &str, pieces: Vec<String>, ends_after_response: bool) -> Result<u16> {
        let headers = Fields::from_list(&[("content-type".into(), content_type.into())]).map_err(debug)?;
        let request = OutgoingRequest::new(headers);
        request.set_method(&wasip2::http::types::Method::Post).map_err(debug)?;
        request.set_scheme(Some(&Scheme::Http)).map_err(debug)?;
        request.set_authority(Some(authority)).map_err(debug)?;
        request.set_path_with_query(Some("/upload")).map_err(debug)?;
        let body = request.body().map_err(debug)?;
        let response = wasip2::http::outgoing_handler::handle(request, None).map_err(debug)?;

        // If the request fails while it is being written, the response says why.
        let stream = body.write().map_err(debug)?;
        let mut chunks = pieces.iter().flat_map(|piece| piece.as_bytes().chunks(4096));
        let _ = chunks.try_for_each(|chunk| stream.blocking_write_and_flush(chunk));
        drop(stream);
        if ends_after_response {
            response.subscribe().block();
        }
        let _ = wasip2::http::types::OutgoingBody::finish(body, None);
        response.subscribe().block();
        let answered = response.get().ok_or("no response")?.map_err(debug)?;
        Ok(answered.map_err(debug)?.status())
    }

    /// Opens `count` sockets, and gives what the last one reads before its server closes it.
    #[tool]
    fn socket(operation: &str, address: &str, #[arg(default = 1)] count: usize) -> Result<String> {
        use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
        let mut text = String::new();
        match operation {
            "connect" => {
                let sockets: std::io::Result<Vec<_>> = (0..count).map(|_| TcpStream::connect(address)).collect();
                sockets?.pop().ok_or("no socket")?.read_to_string(&mut text)?;
            }
            "listen" => drop(TcpListener::bind(address)?),
            "udp" => drop(UdpSocket::bind(address)?),
            "lookup" => text = address.to_socket_addrs()?.map(|found| format!("{found} ")).collect(),
            _ => return Err(Error::invalid_arguments(operation)),
        }
        Ok(text)
    }

    /// Whether each file is executable, or nothing for one that cannot be reached.
    #[tool]
    fn executable(folder: &str, paths: &[String]) -> Value {
        folders::granted();
        let statuses = toolbay_sdk::bindings::toolbay::plugin::file_status::of(folder, paths);
        let executable: Vec<_> =
            statuses.iter().map(|status| status.as_ref().map(|status| status.executable)).collect();
        json!({"executable": executable})
    }

    /// The folders as the SDK gives them, and whether each of WASI's own says that it can be changed.
    #[tool]
    fn folders() -> Result<Value> {
        let mut flagged = Vec::new();
        for (folder, path) in get_directories() {
            flagged.push((path, folder.get_flags().map_err(debug)?.contains(DescriptorFlags::MUTATE_DIRECTORY)));
        }
        let granted: Vec<_> = folders::granted().into_iter().map(|folder| folder.path).collect();
        Ok(json!({"granted": granted, "temporary": folders::temporary(), "flagged": flagged}))
    }

    #[tool]
    fn set(key: &str, value: &str, #[arg(default = 1)] times: usize) -> Result {
        storage::set(key, &value.repeat(times))
    }

    #[tool]
    fn get(key: &str) -> Result<Value> {
        Ok(json!({"value": storage::get::<Value>(key)?}))
    }

    #[tool]
    fn delete(key: &str) -> Result {
        storage::delete(key)
    }

    #[tool]
    fn keys() -> Result<Vec<String>> {
        storage::keys()
    }

    #[tool]
    fn increment(key: &str, delta: i64) -> Result<i64> {
        storage::increment(key, delta)
    }

    #[tool]
    fn append(key: &str, item: u32) -> Result {
        storage::update(key, |items: &mut Vec<u32>| {
            items.push(item);
            Ok(())
        })
    }

    /// Sets and deletes in batches, and then reads the keys in `get`.
    #[tool]
    fn batch(bucket: &str, set: BTreeMap<String, String>, delete: &[String], get: &[String]) -> Result<Value> {
        let bucket = store::open(bucket).map_err(debug)?;
        batch::set_many(&bucket, &set.into_iter().map(|(key, value)| (key, value.into())).collect::<Vec<_>>())
            .map_err(debug)?;
        batch::delete_many(&bucket, delete).map_err(debug)?;
        let values = batch::get_many(&bucket, get)
            .map_err(debug)?
            .into_iter()
            .map(|(_, value)| value.and_then(|value| String::from_utf8(value).ok()));
        let exists = get.iter().map(|key| bucket.exists(key)).collect::<Result<Vec<_>, _>>().map_err(debug)?;
        Ok(json!({"values": values.collect::<Vec<_>>(), "exists": exists}))
    }

    /// Swaps after another write, and then with the handle that the failure gives.
    #[tool]
    fn stale_swap(key: &str) -> Result<Value> {
        let bucket = store::open("default").map_err(debug)?;
        let stale = atomics::Cas::new(&bucket, key).map_err(debug)?;
        bucket.set(key, b"1").map_err(debug)?;
        let Err(atomics::CasError::CasFailed(fresh)) = atomics::swap(stale, b"2") else {
            return Err("the stale swap went through".into());
        };
        let seen = fresh.current().map_err(debug)?.map(String::from_utf8).transpose()?;
        atomics::swap(fresh, b"3").map_err(debug)?;
        Ok(json!({"seen": seen}))
    }

    /// Deletes `old`, and sets `count` keys to strings of `bytes` bytes. With a rival, it commits a second time.
    #[tool]
    fn transaction(count: usize, bytes: usize, has_rival: Option<bool>) -> Result {
        let mut transaction = storage::Transaction::begin("guard")?;
        transaction.delete("old")?;
        let value = format!("\"{}\"", "x".repeat(bytes));
        for number in 0..count {
            transaction.set(&number.to_string(), value.as_bytes())?;
        }
        if has_rival == Some(true) {
            storage::set("guard", &"rival")?;
        }
        if let storage::Commit::Conflict(fresh) = transaction.commit(b"\"first\"")? {
            fresh.commit(b"\"second\"")?;
        }
        Ok(())
    }
}
