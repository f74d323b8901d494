mod forks;
mod permissions;
mod queries;
mod scripted;
mod stored;
mod traces;

use std::path::Path;

use crate::harness::driver::Driver;
use crate::harness::{AgentSpec, Target, Update};

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/acp/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn python(script: &str, arguments: &[&str]) -> AgentSpec {
    let command =
        ["python3", &fixture(script)].iter().chain(arguments).map(|word| word.to_string()).collect();
    AgentSpec { command, title: Some("Robot".into()), ..AgentSpec::default() }
}

fn robot(features: &[&str]) -> AgentSpec {
    python("scripted.py", features)
}

fn returned(agent: &mut Driver) -> Option<String> {
    agent.until(
        |update| if let Update::Returned { reason, .. } = update { Some(reason.clone()) } else { None },
    )
}

fn new_in(home: &Path) -> Target {
    Target::New { cwd: home.into(), model: None }
}

/// A new session of `spec`, and its id.
fn opened(spec: AgentSpec, home: &Path) -> (Driver, String) {
    let mut agent = Driver::start(spec, home);
    let id = agent.open(new_in(home)).unwrap();
    (agent, id)
}
