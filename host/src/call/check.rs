//! Checks a tool's arguments and results against its schemas, at its tenant's cost.

use crate::catalog::{Plugin, Tool};
use crate::schema::size_of_json_in_strings;
use crate::tenant::{Tenant, plugin_is_busy};
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use toolbay_protocol::headers::Headers;
use toolbay_protocol::{Client, Error, json};
use toolbay_sandbox::LARGE;

/// Where one call's slow checks run, and for how long they may wait and run.
pub(super) struct Checker<'a> {
    pub tenant: &'a Tenant,
    pub plugin: &'a Plugin,
    pub timeout: Duration,
}

pub(super) enum BadArguments {
    /// They do not fit the schema. The text is for the model.
    Invalid(String),
    /// They fit, and the call is refused all the same.
    Refused(Error),
}

impl Checker<'_> {
    /// The arguments to hand to the plugin, as the text of exactly the value that passed its schema.
    pub async fn arguments(
        &self,
        tool: &Arc<Tool>,
        mut arguments: Value,
        client: &Arc<Client>,
        headers: Option<Arc<dyn Headers>>,
    ) -> Result<String, BadArguments> {
        if tool.input.is_plainly_valid(&arguments) {
            return to_text(tool, &arguments, client, headers.as_deref());
        }
        let has_large_json_in_strings = size_of_json_in_strings(&arguments) > LARGE;
        let max_values = self.tenant.budgets.requests.max_json_values();
        let tool = tool.clone();
        let client = client.clone();
        let check = move |time_left| {
            tool.input
                .compiled()
                .check_and_mend(&mut arguments, time_left, max_values)
                .map_err(BadArguments::Invalid)?;
            to_text(&tool, &arguments, &client, headers.as_deref())
        };
        let checked = Box::pin(self.on_worker(has_large_json_in_strings, check)).await;
        let too_late = "this call waited its whole timeout for its arguments to be checked";
        checked.ok_or_else(|| BadArguments::Refused(plugin_is_busy(self.plugin.name(), too_late)))?
    }

    /// The error says what is wrong with the result.
    pub async fn result(&self, tool: &Arc<Tool>, mut result: Value) -> Result<Value, String> {
        let Some(schema) = &tool.output else { return Ok(result) };
        let is_error = result["isError"] == true;
        match result.get("structuredContent") {
            None if is_error => return Ok(result),
            None => return Err("the tool has an output schema, and gave no structured output".into()),
            Some(structured) if schema.is_plainly_valid(structured) => return Ok(result),
            Some(_) => {}
        }
        let tool = tool.clone();
        let check = move |time_left| {
            let schema = tool.output.as_ref().expect("the tool was seen to have one");
            match schema.check(&result["structuredContent"], time_left) {
                Ok(()) => {}
                // Clients check whatever is there against the schema, even in a failure.
                Err(_) if is_error => {
                    result.as_object_mut().expect("a result is an object").shift_remove("structuredContent");
                }
                Err(why) => return Err(format!("it does not match the output schema: {why}")),
            }
            Ok(result)
        };
        let checked = Box::pin(self.on_worker(false, check)).await;
        checked.unwrap_or_else(|| Err("it could not be checked within the call's timeout".into()))
    }

    /// `check` is given the time that is left. It gives `None` if the time ran out before the check could begin.
    async fn on_worker<T: Send + 'static>(
        &self,
        makes_large_json: bool,
        check: impl FnOnce(Duration) -> T + Send + 'static,
    ) -> Option<T> {
        let deadline = Instant::now() + self.timeout;
        let workers = &self.tenant.workers;
        let wait = async {
            let large_json = if makes_large_json { Some(workers.large_json_permit().await) } else { None };
            let permit = self.plugin.gate.check_permit().await;
            (workers.turn().await, (large_json, permit))
        };
        let (turn, permits) = tokio::time::timeout(self.timeout, wait).await.ok()?;
        let work = move || {
            let _permits = permits;
            deadline.checked_duration_since(Instant::now()).map(check)
        };
        turn.run(work).await
    }
}

fn to_text(
    tool: &Tool,
    arguments: &Value,
    client: &Client,
    headers: Option<&dyn Headers>,
) -> Result<String, BadArguments> {
    if let Some(headers) = headers {
        tool.mirrors.check(client, headers, arguments).map_err(BadArguments::Refused)?;
    }
    Ok(json::write(arguments))
}
