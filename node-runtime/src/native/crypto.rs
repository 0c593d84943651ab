//! Random bytes, hashes and the derivation of keys: the parts of `node:crypto` that are used often, or are slow by design.

use super::text::with_bytes;
use crate::copying;
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray, Value};
use sha2::Digest;
use std::cell::RefCell;
use std::rc::Rc;

/// The most that is asked of the host at once.
const RANDOM_CHUNK_BYTES: usize = 64 << 10;

type Bytes<'js> = TypedArray<'js, u8>;

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("randomBytes", Function::new(context.clone(), random_bytes)?)?;
    exports.set("startHash", Function::new(context.clone(), start_hash)?)?;
    exports.set("startHmac", Function::new(context.clone(), start_hmac)?)?;
    exports.set("pbkdf2", Function::new(context.clone(), derive_with_pbkdf2)?)?;
    exports.set("hkdf", Function::new(context.clone(), derive_with_hkdf)?)?;
    exports.set("scrypt", Function::new(context.clone(), derive_with_scrypt)?)
}

/// Calls a function that is generic over a hash, with the hash of that name.
macro_rules! with_hash {
    ($context:expr, $name:expr, $function:ident($($argument:expr),*)) => {
        match $name.as_str() {
            "md5" => $function::<md5::Md5>($($argument),*),
            "sha1" => $function::<sha1::Sha1>($($argument),*),
            "sha224" => $function::<sha2::Sha224>($($argument),*),
            "sha256" => $function::<sha2::Sha256>($($argument),*),
            "sha384" => $function::<sha2::Sha384>($($argument),*),
            "sha512" => $function::<sha2::Sha512>($($argument),*),
            other => return Err(Exception::throw_type(&$context, &format!("Invalid digest: {other}"))),
        }
    };
}

/// A hash or an HMAC that has been given some of its input.
trait Running {
    fn add(&mut self, bytes: &[u8]);
    fn result(&self) -> Vec<u8>;
    fn duplicate(&self) -> Box<dyn Running>;
}

struct RunningHash<D>(D);

impl<D: Digest + Clone + 'static> Running for RunningHash<D> {
    fn add(&mut self, bytes: &[u8]) {
        Digest::update(&mut self.0, bytes);
    }

    fn result(&self) -> Vec<u8> {
        self.0.clone().finalize().to_vec()
    }

    fn duplicate(&self) -> Box<dyn Running> {
        Box::new(Self(self.0.clone()))
    }
}

struct RunningHmac<M>(M);

impl<M: Mac + Clone + 'static> Running for RunningHmac<M> {
    fn add(&mut self, bytes: &[u8]) {
        Mac::update(&mut self.0, bytes);
    }

    fn result(&self) -> Vec<u8> {
        self.0.clone().finalize().into_bytes().to_vec()
    }

    fn duplicate(&self) -> Box<dyn Running> {
        Box::new(Self(self.0.clone()))
    }
}

fn new_hash<D: Digest + Clone + 'static>() -> Box<dyn Running> {
    Box::new(RunningHash(D::new()))
}

fn new_hmac<D: EagerHash + 'static>(key: &[u8]) -> Box<dyn Running> {
    Box::new(RunningHmac(Hmac::<D>::new_from_slice(key).expect("an HMAC takes a key of any length")))
}

fn start_hash(context: Ctx<'_>, name: String) -> Result<Object<'_>> {
    let running = with_hash!(context, name, new_hash());
    expose(context, running)
}

fn start_hmac<'js>(context: Ctx<'js>, name: String, key: Value<'js>) -> Result<Object<'js>> {
    let key = copy_of(&key)?;
    let running = with_hash!(context, name, new_hmac(&key));
    expose(context, running)
}

/// Makes the `Hasher` of `layer/crypto/primitives.ts`. Its state is freed along with its functions.
fn expose<'js>(context: Ctx<'js>, running: Box<dyn Running>) -> Result<Object<'js>> {
    let running = Rc::new(RefCell::new(running));
    let hasher = Object::new(context.clone())?;

    let state = running.clone();
    let update = move |data: Value<'js>| with_bytes(&data, |bytes| state.borrow_mut().add(bytes));
    hasher.set("update", Function::new(context.clone(), update)?)?;

    let state = running.clone();
    let digest = move |context: Ctx<'js>| Bytes::new_copy(context, state.borrow().result());
    hasher.set("digest", Function::new(context.clone(), digest)?)?;

    let clone = move |context: Ctx<'js>| expose(context, running.borrow().duplicate());
    hasher.set("clone", Function::new(context, clone)?)?;
    Ok(hasher)
}

fn random_bytes(context: Ctx<'_>, length: usize) -> Result<Bytes<'_>> {
    copying::note_fresh_value();
    let mut bytes = zeros(&context, length)?;
    for chunk in bytes.chunks_mut(RANDOM_CHUNK_BYTES) {
        chunk.copy_from_slice(&wasip2::random::random::get_random_bytes(chunk.len() as u64));
    }
    Bytes::new_copy(context, bytes)
}

fn derive_with_pbkdf2<'js>(
    context: Ctx<'js>,
    name: String,
    password: Value<'js>,
    salt: Value<'js>,
    rounds: u32,
    length: usize,
) -> Result<Bytes<'js>> {
    use pbkdf2::pbkdf2_hmac;
    let mut key = zeros(&context, length)?;
    with_hash!(context, name, pbkdf2_hmac(&copy_of(&password)?, &copy_of(&salt)?, rounds, &mut key));
    Bytes::new_copy(context, key)
}

fn derive_with_hkdf<'js>(
    context: Ctx<'js>,
    name: String,
    secret: Value<'js>,
    salt: Value<'js>,
    info: Value<'js>,
    length: usize,
) -> Result<Bytes<'js>> {
    fn expand<D: EagerHash>(secret: &[u8], salt: &[u8], info: &[u8], key: &mut [u8]) -> bool {
        hkdf::Hkdf::<D>::new(Some(salt), secret).expand(info, key).is_ok()
    }
    let mut key = zeros(&context, length)?;
    let fits = with_hash!(context, name, expand(&copy_of(&secret)?, &copy_of(&salt)?, &copy_of(&info)?, &mut key));
    if !fits {
        return Err(Exception::throw_range(&context, "Invalid key length"));
    }
    Bytes::new_copy(context, key)
}

fn derive_with_scrypt<'js>(
    context: Ctx<'js>,
    password: Value<'js>,
    salt: Value<'js>,
    cost: u32,
    block_size: u32,
    lanes: u32,
    length: usize,
) -> Result<Bytes<'js>> {
    let invalid = || Exception::throw_range(&context, "Invalid scrypt params");
    let parameters = scrypt::Params::new(cost.trailing_zeros() as u8, block_size, lanes).map_err(|_| invalid())?;
    let mut key = zeros(&context, length)?;
    if length > 0 {
        scrypt::scrypt(&copy_of(&password)?, &copy_of(&salt)?, &parameters, &mut key).map_err(|_| invalid())?;
    }
    Bytes::new_copy(context, key)
}

fn copy_of(data: &Value) -> Result<Vec<u8>> {
    with_bytes(data, <[u8]>::to_vec)
}

/// A length that the server chose may be more than there is memory for, which must not end the instance.
fn zeros(context: &Ctx<'_>, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map_err(|_| Exception::throw_range(context, "Array buffer allocation failed"))?;
    bytes.resize(length, 0);
    Ok(bytes)
}
