//! A span for each call, named and described as OpenTelemetry's conventions for MCP say.

use super::collector::Collector;
use super::facts::{Facts, Verdict};
use crate::config::hosting;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry::{Context, Key, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::resource::{ResourceDetector, SdkProvidedResourceDetector};
use opentelemetry_sdk::trace::{Sampler, SdkTracer, SdkTracerProvider};
use std::collections::HashMap;
use std::time::{Duration, SystemTime};
use toolbay_protocol::headers::Headers;
use toolbay_protocol::request::{Reference, Target};
use toolbay_protocol::{Id, Object, excerpt};

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// What a span tells of the request, beyond the facts that every report has.
pub struct TracedRequest {
    parent: Context,
    id: Option<String>,
    about: About,
}

#[derive(Clone, Copy, PartialEq)]
enum About {
    Tool,
    Prompt,
    Resource,
    ResourceTemplate,
}

impl TracedRequest {
    pub fn new(id: Option<&Id>, target: &Target, meta: &Object, headers: Option<&dyn Headers>) -> Self {
        let id = id.map(|id| match id {
            Id::Number(number) => number.to_string(),
            Id::Text(text) => excerpt(text).into(),
        });
        let about = match target {
            Target::Tool(_) => About::Tool,
            Target::Prompt(_) | Target::Completion { of: Reference::Prompt(_), .. } => About::Prompt,
            Target::Resource(_) => About::Resource,
            Target::Completion { of: Reference::Template(_), .. } => About::ResourceTemplate,
        };
        Self { parent: parent(meta, headers), id, about }
    }
}

/// The trace that a call continues. Its `_meta` names one call, so it comes before the headers.
fn parent(meta: &Object, headers: Option<&dyn Headers>) -> Context {
    let field = |name: &str| {
        if meta.contains_key("traceparent") {
            return meta.get(name)?.as_str().map(String::from);
        }
        Some(String::from_utf8_lossy(headers?.values(name).first()?).into_owned())
    };
    let fields = ["traceparent", "tracestate"].into_iter();
    let fields: HashMap<_, _> =
        fields.filter_map(|name| Some((name.to_owned(), field(name).filter(|value| value.len() <= 512)?))).collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &fields)
}

impl Traces {
    pub fn new(config: &hosting::Traces) -> anyhow::Result<Self> {
        let sample = config.sample.unwrap_or(1.0);
        anyhow::ensure!((0.0..=1.0).contains(&sample), "`sample` must be from 0 to 1");
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(Collector::new(&config.endpoint.0.0)?)
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(sample))))
            .with_resource(Resource::builder().with_service_name(service_name()).build())
            .build();
        Ok(Self { tracer: provider.tracer("toolbay"), provider })
    }

    pub(super) fn span(&self, facts: &Facts, request: &TracedRequest, start: SystemTime, elapsed: Duration) {
        // Only a name that a plugin lists is fit to group spans by.
        let is_listed = facts.plugin.is_some() && matches!(request.about, About::Tool | About::Prompt);
        let name = if is_listed { format!("{} {}", facts.method, facts.name) } else { facts.method.into() };
        let mut span = (self.tracer)
            .span_builder(name)
            .with_kind(SpanKind::Server)
            .with_start_time(start)
            .with_attributes(attributes(facts, request))
            .start_with_context(&self.tracer, &request.parent);
        if let Some(error_type) = error_type(facts.verdict, facts.error_code) {
            span.set_attribute(KeyValue::new("error.type", error_type));
            // The conventions suggest the error's message, but that can repeat the call's arguments.
            span.set_status(Status::error(facts.outcome()));
        }
        span.end_with_timestamp(start + elapsed);
    }

    pub fn close(&self) {
        if let Err(OTelSdkError::Timeout(_)) = self.provider.shutdown_with_timeout(Duration::from_secs(2)) {
            tracing::error!("cannot send traces: the collector did not take the last ones in time");
        }
    }
}

/// The name in `OTEL_SERVICE_NAME` or `OTEL_RESOURCE_ATTRIBUTES`, or else Toolbay's own.
fn service_name() -> String {
    match SdkProvidedResourceDetector.detect().get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => name.to_string(),
        _ => "toolbay".into(),
    }
}

fn attributes(facts: &Facts, request: &TracedRequest) -> Vec<KeyValue> {
    let mut attributes = vec![
        KeyValue::new("mcp.method.name", facts.method),
        KeyValue::new("toolbay.call.id", facts.id.to_string()),
        KeyValue::new("toolbay.tenant", facts.principal.tenant.to_string()),
        KeyValue::new("toolbay.outcome", facts.outcome()),
    ];
    match request.about {
        About::Tool => {
            attributes.push(KeyValue::new("gen_ai.operation.name", "execute_tool"));
            attributes.push(KeyValue::new("gen_ai.tool.name", facts.name.clone()));
        }
        About::Prompt => attributes.push(KeyValue::new("gen_ai.prompt.name", facts.name.clone())),
        About::Resource => attributes.push(KeyValue::new("mcp.resource.uri", facts.name.clone())),
        About::ResourceTemplate => {}
    }
    let optional = [
        ("jsonrpc.request.id", request.id.clone()),
        ("rpc.response.status_code", facts.error_code.map(|code| code.to_string())),
        ("toolbay.operation", facts.operation.clone()),
        ("toolbay.plugin", facts.plugin.clone()),
        ("toolbay.digest", facts.digest.clone()),
    ];
    for (key, value) in optional {
        if let Some(value) = value {
            attributes.push(KeyValue::new(key, value));
        }
    }
    attributes
}

/// The code of a JSON-RPC error, or `tool_error` for a result that is marked as an error.
fn error_type(verdict: Option<Verdict>, error_code: Option<i64>) -> Option<String> {
    if let Some(code) = error_code {
        return Some(code.to_string());
    }
    match verdict? {
        Verdict::Error | Verdict::Failed | Verdict::Invalid | Verdict::Refused => Some("tool_error".into()),
        Verdict::Started | Verdict::Ok | Verdict::Asked | Verdict::Cancelled => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_has_an_error_type() {
        assert_eq!(error_type(Some(Verdict::Invalid), Some(-32602)).as_deref(), Some("-32602"));
        assert_eq!(error_type(Some(Verdict::Invalid), None).as_deref(), Some("tool_error"));
        for verdict in [Verdict::Ok, Verdict::Asked, Verdict::Cancelled] {
            assert_eq!(error_type(Some(verdict), None), None);
        }
    }
}
