//! Line mode's own slash commands. Any other goes to the agent.

use serde_json::Value;

use crate::harness::Query;
use crate::log::{AgentCommand, Goal, Usage};

const HELP: &str = "/new  Start a new session
/resume [id or title]  List sessions, or switch to one
/model [provider/model]  List models, or choose one
/goal [condition, or clear]  Show, set or clear the goal
/usage  Show the tokens used
/skills, /tools, /mcp, /jobs, /memory, /uploads  List them
/exit  Save and leave";

/// Turns a query's reply into lines.
pub type Shown = fn(&Value) -> String;

pub enum Action {
    Exit,
    New,
    Resume(String),
    Say(String),
    Ask(Query, Shown),
}

/// What the agent has reported, for the commands that only show it.
#[derive(Default)]
pub struct Facts {
    pub usage: Usage,
    pub goal: Option<Goal>,
    pub jobs: Vec<crate::log::Job>,
}

pub fn action(name: &str, text: &str, facts: &Facts, agent: &[AgentCommand]) -> Option<Action> {
    let done: Shown = |_| "Done.".into();
    Some(match (name.to_lowercase().as_str(), text) {
        ("exit" | "quit", _) => Action::Exit,
        ("new", _) => Action::New,
        ("help", _) => Action::Say(help(agent)),
        ("resume" | "threads" | "switch", "") => {
            Action::Ask(Query::ListSessions {}, |list| rows(list, &["id", "title"]))
        }
        ("resume" | "threads" | "switch", session) => Action::Resume(session.to_owned()),
        ("model", "") => Action::Ask(Query::ListModels {}, models),
        ("model", id) => {
            Action::Ask(Query::SelectModel { provider: None, id: id.to_owned(), effort: None }, done)
        }
        ("goal", "") => Action::Say(match &facts.goal {
            Some(goal) => format!("{} ({})", goal.objective, goal.status),
            None => "There is no goal.".into(),
        }),
        ("goal", text) => {
            Action::Ask(Query::SetGoal { objective: (text != "clear").then(|| text.to_owned()) }, done)
        }
        ("usage", _) => Action::Say(usage(&facts.usage)),
        ("jobs", _) => Action::Say(rows(&serde_json::json!(facts.jobs), &["label", "status"])),
        ("skills", _) => Action::Ask(Query::ListSkills {}, |list| rows(list, &["name", "description"])),
        ("tools", _) => Action::Ask(Query::ListTools {}, |list| rows(&list["tools"], &["name"])),
        ("mcp", _) => Action::Ask(Query::ListTools {}, servers),
        ("memory", _) => Action::Ask(Query::ListMemory {}, |list| rows(list, &["title", "text"])),
        ("uploads", _) => Action::Ask(Query::ListUploads {}, |list| rows(list, &["name"])),
        _ => return None,
    })
}

fn help(agent: &[AgentCommand]) -> String {
    let theirs = agent.iter().filter(|command| action(&command.name, "", &Facts::default(), &[]).is_none());
    let line = |command: &AgentCommand| {
        let hint = command.hint.as_ref().map(|hint| format!(" {hint}")).unwrap_or_default();
        format!("\n/{}{hint}  {}", command.name, command.description)
    };
    HELP.to_owned() + &theirs.map(line).collect::<String>()
}

fn lines(list: &Value, line: impl Fn(&Value) -> String) -> String {
    let lines: Vec<_> = list.as_array().into_iter().flatten().map(line).collect();
    if lines.is_empty() { "There are none.".into() } else { lines.join("\n") }
}

fn cells(row: &Value, fields: &[&str], separator: &str) -> String {
    fields.iter().filter_map(|field| row[field].as_str()).collect::<Vec<_>>().join(separator)
}

fn rows(list: &Value, fields: &[&str]) -> String {
    lines(list, |row| cells(row, fields, "  "))
}

fn models(list: &Value) -> String {
    let note =
        if list["becomes_default"] == true { "\nThe one you choose also becomes the default." } else { "" };
    lines(&list["models"], |model| cells(model, &["provider", "id"], "/")) + note
}

fn servers(list: &Value) -> String {
    lines(&list["servers"], |server| {
        let tools =
            list["tools"].as_array().into_iter().flatten().filter(|tool| tool["server"] == server["name"]);
        let names: Vec<_> = tools.map(|tool| cells(tool, &["name"], "")).collect();
        let names = if names.is_empty() { "no tools".into() } else { names.join(", ") };
        format!("{}: {names}", cells(server, &["name"], ""))
    })
}

fn usage(usage: &Usage) -> String {
    let tokens = usage
        .tokens
        .map(|used| format!("{} tokens in, {} cached, {} out.", used.input, used.cached, used.output));
    let context =
        usage.used.zip(usage.limit).map(|(used, limit)| format!("The context holds {used} of {limit}."));
    let known: Vec<_> = tokens.into_iter().chain(context).collect();
    if known.is_empty() { "No usage has been reported.".into() } else { known.join(" ") }
}
