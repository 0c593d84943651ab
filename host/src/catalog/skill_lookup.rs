//! Finds a tenant's skills by their URIs. A URI names its plugin, so no other plugin is waited for.

use super::served_skills::{SkillUri, is_whole_skill_open};
use super::view::{Route, View, cannot_be_loaded};
use crate::tenant::Access;
use futures_util::future::join_all;
use serde_json::Value;
use std::sync::Arc;
use toolbay_protocol::{Error, List, excerpt};
use toolbay_sandbox::Subject;

impl View {
    /// Clients list skills once and get no notice that they have changed, so that list has no stand-ins.
    pub async fn wait_for_skills(&self, subject: Option<&Subject>) {
        join_all(self.plugins().map(|plugin| self.plugin_with_skills(plugin.name(), subject))).await;
    }

    /// The plugin that ships the skill within whose folder this URI is.
    pub async fn route_to_skill(&self, uri: &str, access: &Access) -> Result<Option<Route>, Error> {
        let Some(SkillUri { plugin, .. }) = SkillUri::parse(uri) else { return Ok(None) };
        // Outside its scopes, a token cannot tell a skill that exists from one that does not.
        access.check(uri)?;
        let route = self.plugin_with_skills(plugin, access.principal.subject.as_ref()).await?;
        Ok(route.filter(|route| route.loaded.listing.skills.reserves(uri)))
    }

    /// The entry of the skill whose `SKILL.md` has this URI.
    pub async fn skill(&self, uri: &str, access: &Access) -> Result<Value, Error> {
        if let Some(route) = self.route_to_skill(uri, access).await?
            && let Some((_, entry)) = route.loaded.listing.entries(List::Skills).iter().find(|(key, _)| key == uri)
            && is_whole_skill_open(entry, |file| access.reaches(file))
        {
            return Ok(Value::clone(entry));
        }
        Err(Error::invalid_params(format!("unknown skill {:?}; `skills/list` has each one's URI", excerpt(uri))))
    }

    /// The files and folders that are directly in a folder of skills.
    pub async fn skill_folder(&self, uri: &str, access: &Arc<Access>) -> Result<Vec<Arc<Value>>, Error> {
        let mut children = Vec::new();
        if let Some(SkillUri { plugin, .. }) = SkillUri::parse(uri)
            && let Some(route) = self.plugin_with_skills(plugin, access.principal.subject.as_ref()).await?
        {
            let uri = uri.to_owned();
            let access = access.clone();
            let find = move || {
                let folder = SkillUri::parse(&uri).expect("it was parsed before");
                route.loaded.listing.skills.children(&folder, |file| access.reaches(file))
            };
            children = self.tenant.workers.run(find).await;
        }
        if children.is_empty() {
            let hint = "a skill's folder has the URI of its SKILL.md, without the ending `/SKILL.md`";
            return Err(Error::invalid_params(format!("unknown directory {:?}; {hint}", excerpt(uri))));
        }
        Ok(children.into_iter().map(Arc::new).collect())
    }

    /// A plugin that fails to load is an error, so that no other plugin answers for its skills meanwhile.
    async fn plugin_with_skills(&self, name: &str, subject: Option<&Subject>) -> Result<Option<Route>, Error> {
        let Some(plugin) = self.plugin(name) else { return Ok(None) };
        if !plugin.summary().await.has_skills {
            return Ok(None);
        }
        let loaded = plugin.loaded_for(subject).await.map_err(|error| cannot_be_loaded(plugin, error, subject))?;
        Ok(Some(Route { plugin: plugin.clone(), loaded }))
    }
}
