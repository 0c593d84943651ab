//! `toolbay add`

use super::api_review::show_api;
use super::grant_flags::{GrantFlags, SharedFlag};
use super::options::{ForTenant, Global};
use super::package_review::show_packages;
use super::prompt::{Consent, TerminalProgress, confirm};
use super::service_setup::{self, ApiFlags};
use super::sign_in_setup::{self, SignInFlags};
use super::terminal::note;
use super::{interview, recipe, review};
use crate::admin::add::{AddRequest, AddReview, Added, PendingAdd};
use crate::admin::offer::Offer;
use crate::admin::recipe_offer::RecipeOffer;
use crate::admin::service::advice_on_moved_host;
use crate::admin::source_hints::with_prefix_advice;
use crate::admin::variable_tokens::check_variables;
use crate::admin::{known_packages, recipes, sources};
use crate::config::ConfigSource;
use crate::config::values::PluginName;
use crate::source::npm::NpmSource;
use crate::source::{Remote, Source};
use anyhow::{Context, ensure};
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Add {
    /// A standard plugin's name, a .wasm file, an https:// URL, an oci:// reference, npm:PACKAGE[@VERSION],
    /// openapi:PATH_OR_URL or mcp:URL. Without one, the standard plugins and the npm servers that have a recipe are listed
    source: Option<String>,
    /// Only here so that arguments which lack their `--` get an error that says so.
    #[arg(hide = true)]
    misplaced_arguments: Vec<String>,
    /// The plugin's name [default: the last part of the source, an API's title or a server's host]
    #[arg(long)]
    name: Option<PluginName>,
    /// Which of an npm package's programs to run, or which file of it [default: the one that npx would run]
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// Take the place of the plugin that has this name, with its grants and stored data
    #[arg(long)]
    replace: bool,
    /// Require a cosign signature by this public key, now and at each update
    #[arg(long, value_name = "FILE")]
    signed_by: Option<String>,
    /// Serve its tools even when their definitions differ from those recorded
    #[arg(long)]
    dynamic: bool,
    /// Grant the hosts and secrets of Toolbay's recipe for this npm package, API or server, without asking
    #[arg(long, requires = "source")]
    accept_recipe: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    api: ApiFlags,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    shared: SharedFlag,
    /// The plugin's arguments, in which '${NAME}' stands for a granted secret or variable
    #[arg(last = true, value_name = "ARGUMENT")]
    args: Vec<String>,
    #[command(flatten)]
    sign_in: SignInFlags,
}

impl Add {
    /// Exits with 1 if it is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let user_folders = &config_source.user_folders;
        let Some(typed_source) = &self.source else {
            ensure!(self.args.is_empty(), "name the source before --, as in: toolbay add npm:PACKAGE -- ARGUMENT");
            recipe::show_choices(user_folders)?;
            return Ok(ExitCode::SUCCESS);
        };
        ensure!(
            self.misplaced_arguments.is_empty(),
            "add takes one source, and the plugin's own arguments go after --, as in: toolbay add npm:PACKAGE -- ARGUMENT"
        );
        let request = self.request(typed_source, &config_source)?;
        let source = request.source.clone();
        let prepared = match self.name {
            Some(_) => PendingAdd::prepare(&config_source, request, &TerminalProgress).await,
            None => PendingAdd::prepare_unnamed(&config_source, request, &TerminalProgress).await,
        };
        let mut pending = prepared.map_err(|error| with_prefix_advice(typed_source, error))?;
        let name = pending.name().to_owned();
        self.show_review(&name, &pending.review, &config_source)?;
        if recipes::for_source(&source).is_some_and(|recipe| recipe.dynamic) {
            note(
                "Its tools change as it runs, so its recipe sets `dynamic`, which serves them with no further review.",
            );
        }
        service_setup::settle_address(&mut pending, &self.consent).await?;
        self.sign_in.apply(&mut pending)?;
        service_setup::settle_credential(&mut pending, &self.consent)?;
        let recipe_offer = pending.recipe_offer().await?;
        if let Some(offer) = &recipe_offer {
            recipe::show_offer(&name, offer)?;
        }
        service_setup::show_cautions(&pending)?;
        if !self.consent.given(&format!("Add {name} from {source}?"))? {
            return Ok(declined(&name));
        }
        if pending.review.finds_earlier_sign_ins {
            pending.forget_stray_sign_ins().await?;
        }
        let mut takes_recipe = self.accept_recipe;
        if recipe_offer.is_some() && !takes_recipe && self.consent.can_ask() {
            takes_recipe = confirm(&format!("Grant {name} what the recipe says?"))?;
        }
        if self.consent.can_ask() {
            if takes_recipe {
                sign_in_setup::offer_for_api(&mut pending).await?;
            }
            let accepted_offer = if takes_recipe { recipe_offer.as_ref() } else { None };
            self.interview(&name, &mut pending, accepted_offer, &config_source).await?;
        }
        if takes_recipe {
            pending.accept_recipe().await?;
        }
        let listing = service_setup::list_with_credential(&mut pending, &self.consent, &self.sign_in).await?;
        let flags = self.tenant.flag() + &config_source.config_flag();
        let accept_command = recipe::accept_command(&name, &source, &flags);
        let rest_of_offer = pending.recipe_offer().await?;
        let mut steps = Vec::new();
        steps
            .extend(sign_in_setup::next_step(&mut pending, listing.lacks_credential(), &accept_command, &flags).await?);
        steps.extend(service_setup::next_steps(&pending, rest_of_offer.as_ref(), &listing, &accept_command, &flags)?);
        let advice = pending.advice_if_idle(&listing)?;
        let Some(accepted) =
            review::confirm_tools(&name, &pending.review.offer_to_show(), listing.tools, &self.consent)?
        else {
            if pending.uses_oauth() {
                pending.forget_stray_sign_ins().await?;
            }
            return Ok(declined(&name));
        };
        let has_caution = pending.review.packages.as_deref().and_then(known_packages::caution_about).is_some();
        let is_third_party = source.npm().is_some() || (source.is_service() && steps.is_empty());
        let added = pending.install(accepted).await?;
        show_added(&name, &source, &added, &self.tenant);
        review::show_left_out(&name, &listing.left_out)?;
        if !takes_recipe && recipe_offer.is_some_and(|offer| offer.has_required_part()) {
            note(&format!("{name} was not granted what its recipe says."));
            note(&recipe::how_to_accept(&name, &source, &flags));
        } else if let Some(advice) = advice {
            note(&advice);
        } else if is_third_party && !has_caution && added.unmet.is_empty() && self.tenant.given().is_none() {
            let config_flag = config_source.config_flag();
            note(&format!("To try a tool, run: toolbay call {name}_TOOL KEY=VALUE{config_flag}"));
            note(&format!("If your client does not use Toolbay yet, run: toolbay connect CLIENT{config_flag}"));
        }
        let moved_host = advice_on_moved_host(&config_source, &name, self.tenant.given());
        steps.iter().chain(&moved_host).for_each(|step| note(step));
        Ok(ExitCode::SUCCESS)
    }

    /// Its name is empty unless the operator gave one.
    fn request(&self, typed_source: &str, config_source: &ConfigSource) -> anyhow::Result<AddRequest> {
        let user_folders = &config_source.user_folders;
        let mut source = match sources::parse(typed_source, user_folders) {
            Ok(source) => source,
            Err(error) if typed_source.starts_with("mcp:") => return Err(self.with_own_flags(&error, config_source)),
            Err(error) => return Err(with_prefix_advice(typed_source, error)),
        };
        ensure!(
            !self.accept_recipe || source.is_service() || recipes::for_source(&source).is_some(),
            "there is no recipe for {source}; `toolbay add` lists those there are, and flags such as --network grant \
             the rest"
        );
        if let Some(package) = source.npm().and_then(NpmSource::registry_name)
            && sources::is_package_folder(Path::new(package))
        {
            note(&format!("This is the registry's {package}. For the folder of that name, write npm:./{package}"));
        }
        if let Some(bin) = &self.bin {
            let package = source.npm().context("--bin is for an npm: source")?;
            source = Source::Remote(Remote::Npm(package.clone().with_bin(bin)?));
        }
        let mut grants = self.grants.to_grant(user_folders)?;
        grants.extend(self.api.grants(&source)?);
        check_variables(&source, &grants)?;
        Ok(AddRequest {
            name: self.name.as_ref().map(|PluginName(name)| name.clone()).unwrap_or_default(),
            source,
            tenant: self.tenant.given().map(String::from),
            sharing: self.shared.sharing_of(&grants)?,
            grants,
            args: self.given_args(),
            signed_by: self.signed_by.as_deref().map(|key| user_folders.portable(key)).transpose()?,
            dynamic: self.dynamic,
            replace: self.replace,
        })
    }

    /// Has the commands that an error advises act on the same plugin, tenant and config as this one.
    fn with_own_flags(&self, error: &anyhow::Error, config_source: &ConfigSource) -> anyhow::Error {
        let mut lines = Vec::new();
        for line in format!("{error:#}").lines() {
            let mut line = line.to_owned();
            if let Some(PluginName(name)) = &self.name
                && line.contains("run: toolbay add ")
            {
                line += &format!(" --name {name}");
            }
            if line.contains("run: toolbay ") {
                line += &(self.tenant.flag() + &config_source.config_flag());
            }
            lines.push(line);
        }
        anyhow::Error::msg(lines.join("\n"))
    }

    /// Asks about the plugin's own needs, and for the values that those and an accepted recipe call for.
    async fn interview(
        &self,
        name: &str,
        pending: &mut PendingAdd,
        recipe: Option<&RecipeOffer>,
        config_source: &ConfigSource,
    ) -> anyhow::Result<()> {
        let tenant = self.tenant.name();
        let chosen = interview::ask_for_grants(name, pending, config_source, tenant).await?;
        pending.add_grants(chosen);
        if let Some(offer) = recipe {
            let variables = interview::ask_for_recipe_variables(name, pending, offer, &config_source.user_folders)?;
            pending.add_grants(variables);
        }
        interview::ask_for_secrets(pending, recipe).await
    }

    /// A `--` with nothing after it asks for no arguments. The parser does not tell that from no `--` at all.
    fn given_args(&self) -> Option<Vec<String>> {
        let ends_with_dashes = std::env::args_os().next_back().is_some_and(|last| last == "--");
        if self.args.is_empty() && !ends_with_dashes { None } else { Some(self.args.clone()) }
    }

    /// Shows what is offered, or how it differs from what it replaces, and what else adding it would do.
    fn show_review(&self, name: &str, review: &AddReview, config_source: &ConfigSource) -> anyhow::Result<()> {
        if let Some(cause) = &review.listing_failure {
            review::note_failure_without_grants(cause);
        }
        match &review.replaced_version {
            Some(old) => {
                note(&format!("This replaces {}.", old.source));
                show_packages(old.npm.as_deref(), review.packages.as_deref())?;
                review::show_changes(&Offer::recorded(old), &review.offer_to_show())?;
                show_api(old.openapi.as_deref(), review.api.as_ref())?;
            }
            None => {
                show_packages(None, review.packages.as_deref())?;
                review::show_offer(name, &review.offer)?;
                show_api(None, review.api.as_ref())?;
            }
        }
        if review.keeps_document {
            let flags = self.tenant.flag() + &config_source.config_flag();
            note(&format!("{name} keeps its pinned document. To read that again, run: toolbay update {name}{flags}"));
        }
        if let Some(caution) = review.packages.as_deref().and_then(known_packages::caution_about) {
            note(&caution);
        }
        if review.takes_over_name {
            note(&format!("It gets all that {name} has now: its grants, secrets and stored data."));
        }
        if review.makes_tenant {
            let tenant = self.tenant.name();
            note(&format!(
                "This makes the tenant {tenant}. With tenants, HTTP serves only those who have a key or a token."
            ));
        }
        if review.finds_earlier_data {
            let config_flag = config_source.config_flag();
            note(&format!("An earlier {name} left stored data, which this one can read if it is granted storage."));
            note(&format!("To delete that first, run: toolbay data delete --plugin {name}{config_flag}"));
        }
        Ok(())
    }
}

fn declined(name: &str) -> ExitCode {
    note(&format!("{name} was not added."));
    ExitCode::FAILURE
}

fn show_added(name: &str, source: &Source, added: &Added, tenant: &ForTenant) {
    match (&added.pinned_to, source) {
        (Some(_), _) if source.is_server() => note(&format!("Added {name}")),
        (Some(digest), _) => note(&format!("Added {name}, pinned to {digest}")),
        (None, Source::Path(path)) => note(&format!("Added {name}. It is served from {path}, and follows that file.")),
        (None, _) => note(&format!("Added {name}")),
    }
    for grant in &added.grants {
        note(&format!("Granted to {name}{}: {grant}", tenant.of_whom()));
    }
    for unmet in &added.unmet {
        note(unmet);
    }
}
