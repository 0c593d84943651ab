//! A span for each call, sent over OTLP.

use super::facts::Facts;
use crate::config::hosting;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{Sampler, SdkTracer, SdkTracerProvider};
use std::collections::HashMap;
use std::time::{Duration, SystemTime};
use toolbay_protocol::Object;
use toolbay_protocol::headers::Headers;

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// The trace that a call continues. Its `_meta` names one call, so it comes before the headers.
pub fn parent(meta: &Object, headers: Option<&dyn Headers>) -> Context {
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
        let mut endpoint = config.endpoint.0.0.clone();
        let sample = config.sample.unwrap_or(1.0);
        anyhow::ensure!((0.0..=1.0).contains(&sample), "`sample` must be from 0 to 1");
        if endpoint.path() == "/" {
            endpoint.set_path("/v1/traces");
        }
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(SpanExporter::builder().with_http().with_endpoint(endpoint).build()?)
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(sample))))
            .with_resource(Resource::builder().with_service_name("toolbay").build())
            .build();
        Ok(Self { tracer: provider.tracer("toolbay"), provider })
    }

    pub(super) fn span(&self, facts: &Facts, parent: &Context, start: SystemTime, elapsed: Duration) {
        // Only a name that a plugin lists is fit to group spans by.
        let is_listed_tool = facts.plugin.is_some() && facts.method == "tools/call";
        let tool = if is_listed_tool { Some(&facts.name) } else { None };
        let attributes = [
            ("mcp.method.name", Some(facts.method.to_owned())),
            ("gen_ai.tool.name", tool.cloned()),
            ("toolbay.call.id", Some(facts.id.to_string())),
            ("toolbay.tenant", Some(facts.principal.tenant.to_string())),
            ("toolbay.plugin", facts.plugin.clone()),
            ("toolbay.digest", facts.digest.clone()),
            ("toolbay.outcome", Some(facts.outcome().to_owned())),
        ];
        let mut span = (self.tracer)
            .span_builder(tool.map_or(facts.method.into(), |tool| format!("{} {tool}", facts.method)))
            .with_kind(SpanKind::Server)
            .with_start_time(start)
            .with_attributes(attributes.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?))))
            .start_with_context(&self.tracer, parent);
        if !matches!(facts.outcome(), "ok" | "asked" | "cancelled") {
            span.set_status(Status::error(facts.outcome()));
        }
        span.end_with_timestamp(start + elapsed);
    }

    pub fn close(&self) {
        let _ = self.provider.shutdown_with_timeout(Duration::from_secs(2));
    }
}
