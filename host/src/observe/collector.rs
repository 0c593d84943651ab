//! Sends spans to the collector, and logs it when they do not arrive.

use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use parking_lot::Mutex;
use url::Url;

const TRACES_PATH: &str = "/v1/traces";

#[derive(Debug)]
pub struct Collector {
    /// The part of the address that is fit for the log. Any other part may hold a token.
    origin: String,
    at_standard_path: opentelemetry_otlp::SpanExporter,
    /// Some vendors take traces at a path of their own, which cannot be told from a base address but by trying.
    at_given_path: Option<opentelemetry_otlp::SpanExporter>,
    /// Why the last batch failed, so that the log has each failure once.
    last_failure: Mutex<Option<String>>,
}

impl Collector {
    pub fn new(endpoint: &Url) -> anyhow::Result<Self> {
        let exporter =
            |url: &Url| opentelemetry_otlp::SpanExporter::builder().with_http().with_endpoint(url.as_str()).build();
        let standard = with_standard_path(endpoint);
        let may_be_own_path = endpoint.path() != "/" && *endpoint != standard;
        Ok(Self {
            origin: endpoint.origin().ascii_serialization(),
            at_standard_path: exporter(&standard)?,
            at_given_path: if may_be_own_path { Some(exporter(endpoint)?) } else { None },
            last_failure: Mutex::default(),
        })
    }

    async fn send(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let Some(at_given_path) = &self.at_given_path else { return self.at_standard_path.export(batch).await };
        match self.at_standard_path.export(batch.clone()).await {
            // The library gives the status only as text.
            Err(error) if error.to_string().ends_with("404") => at_given_path.export(batch).await,
            outcome => outcome,
        }
    }
}

impl SpanExporter for Collector {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.send(batch).await;
        let failure = match &sent {
            Ok(()) => None,
            Err(OTelSdkError::InternalFailure(cause)) => Some(cause.clone()),
            Err(error) => Some(error.to_string()),
        };
        let mut last_failure = self.last_failure.lock();
        if failure != *last_failure {
            let collector = &self.origin;
            match &failure {
                Some(cause) => tracing::error!(
                    collector,
                    cause,
                    "cannot send traces, so they are lost; check that `traces.endpoint` takes OTLP over HTTP"
                ),
                None => tracing::info!(collector, "traces are being sent again"),
            }
            *last_failure = failure;
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.at_standard_path.set_resource(resource);
        if let Some(at_given_path) = &mut self.at_given_path {
            at_given_path.set_resource(resource);
        }
    }
}

fn with_standard_path(endpoint: &Url) -> Url {
    let path = endpoint.path().trim_end_matches('/');
    let base = path.strip_suffix(TRACES_PATH).unwrap_or(path);
    let mut standard = endpoint.clone();
    standard.set_path(&format!("{base}{TRACES_PATH}"));
    standard
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_path_is_added_once_and_the_query_stays() {
        for (given, wanted) in [
            ("", "/v1/traces"),
            ("/otlp", "/otlp/v1/traces"),
            ("/otlp/?key=k", "/otlp/v1/traces?key=k"),
            ("/otlp/v1/traces", "/otlp/v1/traces"),
            ("/v1/traces/", "/v1/traces"),
        ] {
            let endpoint = Url::parse(&format!("http://localhost{given}")).unwrap();
            assert_eq!(with_standard_path(&endpoint).as_str(), format!("http://localhost{wanted}"));
        }
    }
}
