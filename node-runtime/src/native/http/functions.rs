//! The functions that the layer calls. `NativeHttp` in `layer/http/exchange.ts` has their types.

use super::download::Chunk;
use super::exchange::Exchange;
use super::open_exchanges;
use super::request::RequestHead;
use crate::copying;
use crate::native::text::with_bytes;
use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::Constructor;
use rquickjs::{Class, Ctx, Function, IntoJs, JsLifetime, Object, Result, TypedArray, Value};
use std::cell::RefCell;
use std::rc::Rc;

/// An exchange as JavaScript holds it. The exchange is dropped when this is collected.
struct ExchangeObject(Rc<RefCell<Exchange>>);

type Handle<'js> = Class<'js, ExchangeObject>;

impl<'js> Trace<'js> for ExchangeObject {
    fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
}

// SAFETY: The type holds no JavaScript value, so it has no lifetime to change.
unsafe impl<'js> JsLifetime<'js> for ExchangeObject {
    type Changed<'to> = Self;
}

impl<'js> JsClass<'js> for ExchangeObject {
    const NAME: &'static str = "Exchange";
    type Mutable = Readable;

    fn constructor(_: &Ctx<'js>) -> Result<Option<Constructor<'js>>> {
        Ok(None)
    }
}

pub fn define<'js>(context: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
    exports.set("start", Function::new(context.clone(), start)?)?;
    exports.set("write", Function::new(context.clone(), write)?)?;
    exports.set("finishUpload", Function::new(context.clone(), finish_upload)?)?;
    exports.set("takeResponse", Function::new(context.clone(), take_response)?)?;
    exports.set("read", Function::new(context.clone(), read)?)?;
    exports.set("whenWritable", Function::new(context.clone(), when_writable)?)?;
    exports.set("whenReadable", Function::new(context.clone(), when_readable)?)?;
    exports.set("close", Function::new(context.clone(), close)?)
}

fn exchange_of(handle: &Handle) -> Rc<RefCell<Exchange>> {
    handle.borrow().0.clone()
}

fn start<'js>(context: Ctx<'js>, head: RequestHead) -> Result<Handle<'js>> {
    copying::require_call(&context)?;
    let started = open_exchanges::make_room(&context).and_then(|()| Exchange::start(&head));
    let exchange = Rc::new(RefCell::new(started.map_err(|failure| failure.throw(&context))?));
    open_exchanges::add(&exchange);
    Class::instance(context, ExchangeObject(exchange))
}

fn write<'js>(context: Ctx<'js>, handle: Handle<'js>, bytes: Value<'js>) -> Result<usize> {
    let written = with_bytes(&bytes, |bytes| exchange_of(&handle).borrow_mut().write(bytes))?;
    written.map_err(|failure| failure.throw(&context))
}

fn finish_upload<'js>(context: Ctx<'js>, handle: Handle<'js>) -> Result<()> {
    let finished = exchange_of(&handle).borrow_mut().finish_upload();
    finished.map_err(|failure| failure.throw(&context))
}

fn take_response<'js>(context: Ctx<'js>, handle: Handle<'js>) -> Result<Option<Object<'js>>> {
    let taken = exchange_of(&handle).borrow_mut().take_response();
    let Some(head) = taken.map_err(|failure| failure.throw(&context))? else { return Ok(None) };
    let response = Object::new(context)?;
    response.set("status", head.status)?;
    response.set("headers", head.headers)?;
    Ok(Some(response))
}

fn read<'js>(context: Ctx<'js>, handle: Handle<'js>) -> Result<Value<'js>> {
    let chunk = exchange_of(&handle).borrow_mut().read();
    match chunk.map_err(|failure| failure.throw(&context))? {
        // A copy belongs to the engine, which then counts it towards the next collection and can transfer it.
        Chunk::Bytes(bytes) => TypedArray::<u8>::new_copy(context.clone(), bytes)?.into_js(&context),
        Chunk::NotYet => Ok(Value::new_undefined(context)),
        Chunk::End => Ok(Value::new_null(context)),
    }
}

fn when_writable<'js>(context: Ctx<'js>, handle: Handle<'js>, callback: Function<'js>) {
    exchange_of(&handle).borrow_mut().when_writable(&context, callback);
}

fn when_readable<'js>(context: Ctx<'js>, handle: Handle<'js>, callback: Function<'js>) {
    exchange_of(&handle).borrow_mut().when_readable(&context, callback);
}

fn close(handle: Handle) {
    exchange_of(&handle).borrow_mut().close();
}
