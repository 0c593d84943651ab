//! Reads a file of a skill. No guest runs, but the read takes a place and is on record as any other call is.

use super::context::Context;
use super::outcome::{Finished, Outcome};
use super::round::Holdings;
use crate::catalog::Route;
use crate::skills::SkillFile;
use crate::tenant::GateRequest;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::sync::Arc;
use toolbay_protocol::{Error, Reply, excerpt};
use toolbay_sandbox::{Fault, LARGE};

/// `uri` is as the client wrote it.
pub(super) async fn read(route: Route, uri: String, file: SkillFile, context: &Context) -> Result<Finished, Error> {
    let Route { plugin, loaded } = route;
    let settings = plugin.settings();
    if file.size > settings.limits.output {
        let fault = Fault::Output(settings.limits.output);
        return Err(Error::internal(format!("{} {fault}, for {:?}", plugin.name(), excerpt(&uri))));
    }
    let tenant = &context.access.tenant;
    let request = GateRequest { timeout: settings.timeout, is_long: false, queueing: context.queueing };
    let permit = tenant.call_permit(&plugin.gate, plugin.name(), request).await?;
    let mut holdings = Holdings { _permit: Some(Arc::new(permit)), ..Holdings::default() };
    if file.size > LARGE as u64 {
        holdings.large_json = Some(tenant.workers.large_json_permit().await);
    }

    let read_document = move || {
        let contents = file.read(&loaded.binding.code)?;
        let mut document = json!({"uri": uri, "mimeType": file.mime_type});
        if file.is_text {
            document["text"] = String::from_utf8(contents)?.into();
        } else {
            document["blob"] = BASE64_STANDARD.encode(contents).into();
        }
        anyhow::Ok(json!({"contents": [document]}))
    };
    match tenant.workers.run(read_document).await {
        Ok(result) => Ok(Finished { outcome: Outcome::Replied(Reply::Resource(result)), holdings }),
        Err(error) => Err(Error::internal(format!("{} cannot serve its skill: {error}", plugin.name()))),
    }
}
