//! dsh's part of `--doctor`.
//!
//! dsh writes to its home as it starts, so it is started in a stand-in for that folder.

use std::num::NonZeroU32;
use std::path::Path;
use std::{fs, io};

use serde_json::json;

use super::endpoint::{Endpoint, ProjectEnv};
use super::facts::text;
use super::gateway::Gateway;
use super::process::{NoStart, Process};
use super::queries::models::{self, Credential};
use super::queries::{self, plugins};
use super::shared::Shared;
use super::{home, launch};
use crate::base::{Sink, system};
use crate::harness::query::reply::ToolCatalog;
use crate::harness::{AgentSpec, Backend, Finding, Launch, Report, Verdict};

/// Seconds. Someone is watching, so it is shorter than a launch allows.
const TIMEOUT: Option<NonZeroU32> = NonZeroU32::new(30);

pub fn check(mut launch: Launch) -> Vec<Finding> {
    if let Backend::Dsh(settings) = &mut launch.spec.backend {
        settings.timeout = settings.timeout.or(TIMEOUT);
    }
    let (sink, reports) = Sink::channel();
    let (endpoint, about_endpoint) = endpoint(&launch);
    // While it is undecided where prompts go, no host is contacted.
    let probes = about_endpoint.iter().all(|finding| finding.verdict != Verdict::Failure);
    let shared = Shared::new(launch, sink).with_endpoint(endpoint);
    let checked = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let stand_in = tempfile::Builder::new().prefix("dtui-doctor-").tempdir()?;
        let home = stand_in.path().join("home");
        imitate_home(&home::folder(&shared.launch), &home)?;
        runtime.block_on(async {
            tokio::select! {
                findings = examine(&shared, &home, probes) => Ok(findings),
                _ = tokio::signal::ctrl_c() => Err(io::ErrorKind::Interrupted.into()),
            }
        })
    });
    let mut findings = checked.unwrap_or_else(|error| {
        vec![Finding::failure(
            "harness",
            format!("cannot check it: {error}"),
            "see that TMPDIR and dsh's home are usable",
        )]
    });
    findings.extend(about_endpoint);
    for report in reports.try_iter() {
        if let Report::Warning(warning) = report {
            findings.push(Finding::warning(
                "launch",
                warning,
                "change what it names, or leave it if you mean it",
            ));
        }
    }
    findings
}

/// The endpoint of the working directory. While that is undecided, the rest is checked with the user's own.
fn endpoint(launch: &Launch) -> (Endpoint, Vec<Finding>) {
    match ProjectEnv::read(&launch.paths, &launch.cwd).resolve(launch) {
        Ok(resolved) => {
            let mut findings = Vec::new();
            if resolved.endpoint.url.is_some() {
                findings
                    .push(Finding::fine("endpoint", "the base URL in this project's .env, which you trust"));
            }
            for warning in resolved.warnings {
                findings.push(Finding::warning(
                    "endpoint",
                    warning,
                    "change what it names, or leave it if you mean it",
                ));
            }
            (resolved.endpoint, findings)
        }
        Err(proposal) => {
            (Endpoint::default(), vec![Finding::failure("endpoint", proposal.describe(), &proposal.remedy())])
        }
    }
}

/// Copies the files that dsh reads and may rewrite, and links the folders of plugins.
fn imitate_home(real: &Path, stand_in: &Path) -> io::Result<()> {
    for folder in [Path::new(""), &Path::new("profiles").join(launch::PROFILE)] {
        crate::base::files::create_private_folder(&stand_in.join(folder))?;
        for entry in fs::read_dir(real.join(folder)).into_iter().flatten().flatten() {
            let (name, copy) = (entry.file_name(), stand_in.join(folder).join(entry.file_name()));
            if entry.path().is_file() {
                fs::copy(entry.path(), copy)?;
            } else if !["profiles", "sessions", "storages", "logs", ".dtui"].iter().any(|own| name == *own) {
                system::link_folder(&entry.path(), &copy)?;
            }
        }
    }
    Ok(())
}

async fn examine(shared: &Shared, home: &Path, probes: bool) -> Vec<Finding> {
    let mut process = match Process::start(shared, home).await {
        Ok(process) => process,
        Err(NoStart::Missing(why)) => return vec![Finding::failure("harness", why, "run `dtui setup`")],
        Err(NoStart::Failed(why)) => {
            let remedy = "check DTUI_DSH, `agents.dsh`, and your edits to dsh's `dtui` profile";
            return vec![Finding::failure("harness", why, remedy)];
        }
    };
    let sessions = process.greeting.sessions.clone().unwrap_or_default();
    let sessions =
        sessions.strip_prefix(home).map_or(sessions.clone(), |rest| home::folder(&shared.launch).join(rest));
    let mut findings = vec![
        Finding::fine(
            "harness",
            format!("dsh {} at {}", process.greeting.version, process.program.display()),
        ),
        Finding::fine("services", "all that dtui needs are running"),
        storage(&sessions),
    ];
    let gateway = process.gateway.clone();
    let frozen = tokio::select! {
        more = ask(shared, &gateway, probes) => {
            findings.extend(more);
            false
        }
        _ = process.serve() => true,
    };
    if frozen {
        findings.push(Finding::failure(
            "harness",
            "dsh stopped answering",
            "disable the plugins that you added last",
        ));
        process.end(std::time::Duration::ZERO).await;
    } else {
        process.stop().await;
    }
    findings
}

async fn ask(shared: &Shared, gateway: &Gateway, probes: bool) -> Vec<Finding> {
    let mut findings = model(shared, gateway, probes).await;
    findings.push(match queries::sandbox_remedy(gateway).await {
        None => Finding::fine("sandbox", "commands can be confined"),
        Some(remedy) => Finding::failure("sandbox", queries::no_sandbox(), &remedy),
    });
    let plugins = plugins::list(shared, gateway).await.unwrap_or_default();
    let failed =
        plugins.iter().filter_map(|plugin| Some(format!("{}: {}", plugin.id, plugin.error.as_ref()?)));
    findings.extend(
        failed.map(|text| Finding::warning("dsh plugins", text, "correct its overlay, or disable it")),
    );
    let tools = plugins::tools(gateway, None).await.unwrap_or_default();
    findings.extend(unknown_names(&shared.launch.spec, &tools));
    for server in tools.servers.iter().filter(|server| server.enabled) {
        let name = &server.name;
        findings.push(match tools.tools.iter().filter(|tool| tool.server.as_ref() == Some(name)).count() {
            0 => {
                Finding::warning("mcp", format!("{name} has no tools"), "run its command yourself to see why")
            }
            count => {
                Finding::fine("mcp", format!("{name}: {count} {}", if count == 1 { "tool" } else { "tools" }))
            }
        });
    }
    findings
}

/// dsh starts with these, and then fails every turn. They are warnings, since a plugin may add the name to a session.
fn unknown_names(spec: &AgentSpec, tools: &ToolCatalog) -> Vec<Finding> {
    let is_tool =
        |name: &str| name == launch::OTHER_TOOLS || tools.tools.iter().any(|tool| tool.name == name);
    let tools = spec.dsh().tool_order.iter().filter(|name| !is_tool(name)).map(|name| {
        Finding::warning(
            "tool_order",
            format!("there is no tool \"{name}\""),
            "remove it, or every turn may fail",
        )
    });
    let variables = spec.dsh().persona.iter().flat_map(|persona| persona.split("{{").skip(1));
    let variables = variables.filter_map(|rest| Some(rest.split_once("}}")?.0));
    let variables = variables.filter(|name| !["model", "provider", "cwd"].contains(name)).map(|name| {
        let remedy = "use {{model}}, {{provider}} or {{cwd}}, or every turn may fail";
        Finding::warning("persona", format!("there is no variable \"{name}\""), remedy)
    });
    tools.chain(variables).collect()
}

async fn model(shared: &Shared, gateway: &Gateway, probes: bool) -> Vec<Finding> {
    let default = &gateway.request("session/modelCatalog", json!({})).await.unwrap_or_default()["default"];
    let part = |name| text(&default[name]).unwrap_or_default();
    let wanted =
        shared.launch.spec.model.clone().unwrap_or_else(|| format!("{}/{}", part("provider"), part("model")));
    let resolved = models::resolve(shared, gateway, &wanted).await;
    let provider = match &resolved {
        Ok((provider, _)) => provider.clone(),
        Err(_) => wanted.split_once('/').map_or(part("provider"), |(provider, _)| provider.to_owned()),
    };
    let credential = match models::credential(gateway, Some(&provider)).await {
        Some(Credential { name, configured: false }) => {
            let missing = Finding::failure(
                "credentials",
                format!("{name} is not set"),
                "export it, or start dtui and enter it",
            );
            return vec![
                missing,
                Finding::warning("model", format!("{wanted} was not checked"), "set the key first"),
            ];
        }
        Some(Credential { name, .. }) => format!("{name} is set"),
        None => format!("{provider} names none"),
    };
    let mut findings = vec![Finding::fine("credentials", credential)];
    match resolved {
        Ok((provider, model)) => {
            findings.push(Finding::fine("model", format!("{provider}/{model}")));
            if probes {
                findings.extend(network(gateway, &provider, &model).await);
            }
        }
        Err(why) => findings.push(Finding::failure(
            "model",
            why,
            "choose another with /model, or in `agents.dsh.model`",
        )),
    }
    findings
}

/// Whether dsh can reach the model's host, through its proxy and with its certificates. `None` if the host is unknown.
async fn network(gateway: &Gateway, provider: &str, model: &str) -> Option<Finding> {
    let result = match gateway.request("dtui/probe", json!({ "provider": provider, "model": model })).await {
        Ok(result) => result,
        Err(failure) => {
            return Some(Finding::warning("network", failure.message, "send a message to try it"));
        }
    };
    let about = text(&result["text"])?;
    Some(match result["remedy"].as_str() {
        Some(remedy) => Finding::failure("network", about, remedy),
        None => Finding::fine("network", about),
    })
}

fn storage(sessions: &Path) -> Finding {
    // dsh creates the folder with the first session.
    let nearest = sessions.ancestors().find(|folder| folder.exists()).unwrap_or(sessions);
    if nearest.is_dir() && system::can_write_in(nearest) {
        return Finding::fine("sessions", sessions.display());
    }
    let text = format!("{} is not a folder that you can write to", nearest.display());
    Finding::failure("sessions", text, "change its permissions, or set `agents.dsh.persistence_root`")
}
