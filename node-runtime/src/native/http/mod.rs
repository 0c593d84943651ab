//! Requests over `wasi:http`, for `layer/http/exchange.ts`.

mod download;
mod exchange;
mod failure;
mod functions;
mod open_exchanges;
mod request;

pub use functions::define;
