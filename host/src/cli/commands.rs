//! The table of commands, and the program's entry point.

use super::options::Global;
use super::{add, author, call, check, connect, grant, inspect, key, list, log, push, remove, secret, serve};
use super::{data, login, rollback, tenant, terminal, update};
use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;

/// An MCP server that runs sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(
    name = "toolbay",
    version,
    after_help = "\
Examples:
  toolbay add files --read ~/notes
  toolbay connect claude-desktop
  toolbay call time_get_current_time timezone=Europe/Paris
  toolbay grant fetch --network example.com

Exit status: 0 if it was done; 1 if a tool failed, a check found a problem or a change was declined;
2 for any other error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:", $("\n  toolbay ", $line),+) };
}

#[derive(Subcommand)]
enum Command {
    /// Review a plugin, choose its grants and install it
    #[command(after_help = examples!("add time", "add files --read ~/notes --yes", "add ./hello.wasm", "add npm:@notionhq/notion-mcp-server", "add npm:@azure-devops/mcp -- my-organization", "add oci://registry.example.com/acme/github:1.2 --signed-by cosign.pub"))]
    Add(Box<add::Add>),
    /// Review and accept new versions of remote plugins
    #[command(after_help = examples!("update", "update github --yes", "update < /dev/null    # changes nothing, and exits with 1 if there is an update"))]
    Update(update::Update),
    /// Go back to the version of a remote plugin that was pinned before
    #[command(after_help = examples!("rollback github", "rollback github --yes"))]
    Rollback(rollback::Rollback),
    /// Stop serving a plugin, and take away its grants
    #[command(after_help = examples!("remove memory", "remove memory --delete-data"))]
    Remove(remove::Remove),
    /// Have an MCP client use Toolbay
    #[command(after_help = examples!("connect claude-desktop", "connect codex --print", "connect cursor --url https://tools.example.com/mcp --key-env TOOLBAY_KEY"))]
    Connect(connect::Connect),
    /// Take Toolbay out of an MCP client's settings
    #[command(after_help = examples!("disconnect claude-desktop", "disconnect codex --name work"))]
    Disconnect(connect::Disconnect),
    /// Move an MCP client's servers into the sandbox, and have it use Toolbay
    #[command(after_help = examples!("import claude-desktop", "import cursor --only github --yes", "import codex --undo"))]
    Import(connect::Import),
    /// Serve the plugins to an MCP client, over stdio unless --http is given
    #[command(after_help = examples!("serve", "serve files.wasm --read ~/notes", "serve --http 8420"))]
    Serve(serve::Serve),
    /// Show the plugins, what each offers, and why any is not served
    #[command(after_help = examples!("list", "list --json"))]
    List(list::List),
    /// Call one tool and print its result
    #[command(after_help = examples!("call time_get_current_time timezone=Europe/Paris", "call hello_greet name=Ada --project hello"))]
    Call(call::Call),
    /// Show what a plugin offers and needs, running it with no grants
    #[command(after_help = examples!("inspect hello.wasm", "inspect oci://registry.example.com/acme/github:1.2 --json"))]
    Inspect(inspect::Inspect),
    /// Find missing grants, and names and schemas that known clients reject
    #[command(after_help = examples!("check", "check hello.wasm"))]
    Check(check::Check),
    /// Start a plugin in Rust, Python, TypeScript, Go or C
    #[command(after_help = examples!("new hello --lang python"))]
    New(author::New),
    /// Build the plugin in this folder into NAME.wasm
    #[command(after_help = examples!("build hello"))]
    Build(author::Build),
    /// Serve the plugin in this folder, and build it again at each save
    #[command(after_help = examples!("dev --network example.com"))]
    Dev(author::Dev),
    /// Publish a plugin to an OCI registry
    #[command(after_help = examples!("push hello.wasm oci://registry.example.com/acme/hello:1.0", "push notion oci://registry.example.com/acme/notion:1.0"))]
    Push(push::Push),
    /// Allow a plugin more, by editing the config
    #[command(after_help = examples!("grant files --write ~/notes", "grant github --network api.github.com --secret GITHUB_TOKEN@api.github.com"))]
    Grant(grant::NewGrants),
    /// Take grants from a plugin, by editing the config
    #[command(after_help = examples!("revoke files --write ~/notes"))]
    Revoke(grant::Edit),
    /// Store, list and remove secrets
    #[command(subcommand)]
    #[command(after_help = examples!("secret set GITHUB_TOKEN", "secret set GITHUB_TOKEN --tenant acme --subject ann"))]
    Secret(secret::Secret),
    /// Sign in to the service that a plugin uses, with OAuth
    #[command(after_help = examples!("login linear", "login gitea --client-id ID --scope write:issue", "login github --device", "login crm --tenant acme --subject ann"))]
    Login(Box<login::Login>),
    /// Delete a plugin's OAuth tokens, and have them revoked
    #[command(after_help = examples!("logout linear", "logout crm --tenant acme --subject ann"))]
    Logout(login::Logout),
    /// Make, list and revoke the bearer keys of tenants
    #[command(subcommand)]
    #[command(after_help = examples!("key add acme ci --expires 90d", "key add acme ci --overlap 24h", "key revoke acme ci"))]
    Key(key::Key),
    /// List, suspend, resume and remove tenants
    #[command(subcommand)]
    #[command(after_help = examples!("tenant list", "tenant suspend acme", "tenant remove acme"))]
    Tenant(tenant::Tenant),
    /// See, back up, restore and delete what is stored
    #[command(subcommand)]
    #[command(after_help = examples!("data usage", "data export backup.jsonl", "data import backup.jsonl --tenant acme", "data delete --tenant acme --subject ann"))]
    Data(data::Data),
    /// Print a script that completes commands in a shell
    #[command(after_help = examples!("completions bash > ~/.local/share/bash-completion/completions/toolbay"))]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    if let Some(outcome) = crate::project::run_as_go_tool() {
        return exit_code(outcome);
    }
    let Cli { command, global } = Cli::parse();
    let role = match command {
        Command::Serve(_) => log::Role::Serves,
        Command::Dev(_) => log::Role::Develops,
        Command::Call(_) => log::Role::Calls,
        _ => log::Role::Reports,
    };
    let log = log::start(global.log, global.log_json, role);
    let outcome = run(command, &global);
    drop(log);
    exit_code(outcome)
}

fn exit_code(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let closed_pipe =
            error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
        if !closed_pipe {
            terminal::note(&format!("error: {error:#}"));
        }
        ExitCode::from(2)
    })
}

fn run(command: Command, global: &Global) -> anyhow::Result<ExitCode> {
    // One client needs one thread, and a request then never changes threads.
    let mut builder = match &command {
        Command::Serve(serve) if serve.is_http() => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Add(add) => add.run(global).await,
            Command::Update(update) => update.run(global).await,
            Command::Rollback(rollback) => rollback.run(global).await,
            Command::Remove(remove) => remove.run(global).await,
            Command::Connect(connect) => connect.run(global),
            Command::Disconnect(disconnect) => disconnect.run(global),
            Command::Import(import) => import.run(global).await,
            Command::Push(push) => push.run(global).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "toolbay", &mut script);
                terminal::emit(str::from_utf8(&script)?)?;
                Ok(ExitCode::SUCCESS)
            }
            Command::Serve(serve) => serve.run(global).await,
            Command::List(list) => list.run(global).await,
            Command::Call(call) => call.run(global).await,
            Command::Inspect(inspect) => inspect.run(global).await,
            Command::Check(check) => check.run(global).await,
            Command::New(new) => new.run(),
            Command::Build(build) => build.run(global).await,
            Command::Dev(dev) => dev.run(global).await,
            Command::Grant(edit) => edit.grant(global).await,
            Command::Revoke(edit) => edit.revoke(global).await,
            Command::Secret(secret) => secret.run(global).await,
            Command::Login(login) => login.run(global).await,
            Command::Logout(logout) => logout.run(global).await,
            Command::Key(key) => key.run(global).await,
            Command::Tenant(tenant) => tenant.run(global).await,
            Command::Data(data) => data.run(global).await,
        }
    });
    runtime.block_on(crate::sign_in::finish_refreshes());
    // Neither a compile nor a read of stdin may hold up the exit.
    runtime.shutdown_background();
    outcome
}
