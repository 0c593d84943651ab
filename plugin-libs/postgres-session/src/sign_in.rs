//! Starts a session: names the role and the database, and proves the password.

use crate::settings::Binding;
use crate::wire::{Incoming, Wire};
use crate::{Error, Limits, Result, ServerError, Settings};
use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256};
use postgres_protocol::message::backend::{AuthenticationSaslBody, Message};
use postgres_protocol::message::frontend;
use std::io;

/// What a request to cancel a statement must quote.
#[derive(Clone, Copy, Default)]
pub(crate) struct BackendKey {
    pub process_id: i32,
    pub secret: i32,
}

pub(crate) struct SignIn<'a> {
    pub wire: &'a mut Wire,
    pub settings: &'a Settings,
    pub limits: Limits<'a>,
}

impl SignIn<'_> {
    pub fn run(mut self) -> Result<BackendKey> {
        let settings = self.settings;
        // PgBouncer refuses a parameter that it does not know, so other settings are made in each transaction.
        let mut parameters = vec![
            ("user", settings.user.as_str()),
            ("database", &settings.database),
            ("application_name", &settings.application_name),
            ("client_encoding", "UTF8"),
        ];
        if let Some(options) = &settings.options {
            parameters.push(("options", options));
        }
        self.send(|buffer| frontend::startup_message(parameters, buffer))?;
        self.authenticate()?;

        let mut key = BackendKey::default();
        loop {
            match self.receive()? {
                Message::BackendKeyData(body) => {
                    key = BackendKey { process_id: body.process_id(), secret: body.secret_key() };
                }
                Message::ReadyForQuery(_) => return Ok(key),
                Message::ParameterStatus(_) => {}
                _ => return Err(not_postgresql()),
            }
        }
    }

    fn authenticate(&mut self) -> Result {
        match self.receive()? {
            Message::AuthenticationSasl(offer) => self.prove_with_scram(&offer)?,
            _ if self.settings.channel_binding == Binding::Always => return Err(no_channel_binding()),
            Message::AuthenticationOk => return Ok(()),
            Message::AuthenticationCleartextPassword => {
                let password = password_of(self.settings)?;
                self.send(|buffer| frontend::password_message(password, buffer))?;
            }
            Message::AuthenticationMd5Password(body) => {
                let hash = md5_hash(self.settings.user.as_bytes(), password_of(self.settings)?, body.salt());
                self.send(|buffer| frontend::password_message(hash.as_bytes(), buffer))?;
            }
            _ => return Err(unsupported_method()),
        }
        match self.receive()? {
            Message::AuthenticationOk => Ok(()),
            _ => Err(not_postgresql()),
        }
    }

    fn prove_with_scram(&mut self, offer: &AuthenticationSaslBody) -> Result {
        let offered: Vec<&str> = offer.mechanisms().collect()?;
        let wanted = self.settings.channel_binding;
        let digest = if wanted == Binding::Never { None } else { self.wire.binding_digest() };
        let (mechanism, binding) = match digest {
            Some(digest) if offered.contains(&SCRAM_SHA_256_PLUS) => {
                (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(digest))
            }
            _ if wanted == Binding::Always => return Err(no_channel_binding()),
            _ if !offered.contains(&SCRAM_SHA_256) => return Err(unsupported_method()),
            // This tells a server that did offer binding that someone on the way took the offer out.
            Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
            None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
        };
        let unproven =
            |cause| Error::explained(format!("The server did not prove that it knows the password: {cause}."));

        let mut scram = ScramSha256::new(password_of(self.settings)?, binding);
        self.send(|buffer| frontend::sasl_initial_response(mechanism, scram.message(), buffer))?;
        let Message::AuthenticationSaslContinue(challenge) = self.receive()? else { return Err(not_postgresql()) };
        scram.update(challenge.data()).map_err(unproven)?;
        self.send(|buffer| frontend::sasl_response(scram.message(), buffer))?;
        let Message::AuthenticationSaslFinal(proof) = self.receive()? else { return Err(not_postgresql()) };
        scram.finish(proof.data()).map_err(unproven)
    }

    fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut buffer = BytesMut::new();
        write(&mut buffer)?;
        self.wire.send(&buffer)
    }

    fn receive(&mut self) -> Result<Message> {
        loop {
            match self.wire.receive(self.limits)? {
                Incoming::Message(Message::NoticeResponse(_)) => {}
                Incoming::Message(Message::ErrorResponse(body)) => {
                    let refusal = Error::Server(ServerError::parse(body.fields())?);
                    return Err(refusal.with_advice(
                        "The server refused the connection. Its role, password and database are the ones in \
                         DATABASE_URL, which only the user can change.",
                    ));
                }
                Incoming::Message(message) => return Ok(message),
                Incoming::TooLarge { .. } => return Err(not_postgresql()),
            }
        }
    }
}

fn password_of(settings: &Settings) -> Result<&[u8]> {
    settings.password.as_deref().map(str::as_bytes).ok_or(Error::NoPassword)
}

fn not_postgresql() -> Error {
    Error::explained("The server does not answer as PostgreSQL does. Check the host and the port in DATABASE_URL.")
}

fn unsupported_method() -> Error {
    Error::explained(
        "PostgreSQL asks for a way of signing in that is not supported. Its pg_hba.conf must let this role in with a \
         password or a client certificate.",
    )
}

fn no_channel_binding() -> Error {
    Error::explained(
        "DATABASE_URL has channel_binding=require, and this server does not offer it, so no password was sent. It \
         needs TLS and scram-sha-256 in pg_hba.conf.",
    )
}
