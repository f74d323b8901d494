//! What a call's name and arguments say before it has run.

use serde::Deserialize;
use serde_json::Value;

use super::Started;
use crate::harness::dsh::facts;
use crate::log::{Asked, FileDiff, Goal, Plan, Task, Text, ToolCall, ToolKind};
use crate::tr;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    command: Option<String>,
    description: Option<String>,
    run_in_background: bool,
    workdir: String,
    file_path: Option<String>,
    content: Option<Text>,
    old_string: Option<Text>,
    new_string: Option<Text>,
    pattern: Option<String>,
    query: Option<String>,
    queries: Vec<String>,
    url: Option<String>,
    name: Option<String>,
    cd: Option<String>,
    questions: Vec<Question>,
    todos: Vec<Value>,
    plan: Text,
    objective: String,
    prompt: Text,
    meta: Workflow,
    #[serde(alias = "job_id")]
    agent_id: Option<String>,
}

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    id: String,
    question: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workflow {
    name: String,
    description: Option<String>,
}

pub fn start(id: String, name: String, input: String) -> Started {
    // The model may write anything here; the card then shows the input as it is.
    let mut arguments: Arguments = serde_json::from_str(&input).unwrap_or_default();
    let mut call = ToolCall { id, action: action(&name), input: input.into(), ..ToolCall::default() };
    let (kind, title) = match name.as_str() {
        "bash" | "pwsh" => (ToolKind::Execute, arguments.command),
        "read" | "read_image" => (ToolKind::Read, arguments.file_path),
        "write" | "edit" => (ToolKind::Edit, arguments.file_path),
        "grep" | "glob" => (ToolKind::Search, arguments.pattern),
        "web_search" => (ToolKind::Fetch, arguments.query.or(Some(arguments.queries.join(", ")))),
        "web_fetch" => (ToolKind::Fetch, arguments.url),
        "todo_write" => {
            call.todos = Some(arguments.todos.iter().filter_map(facts::todo).collect());
            (ToolKind::Think, None)
        }
        "exit_plan_mode" => {
            call.plan = Some(Plan { text: arguments.plan, approved: None });
            (ToolKind::Think, None)
        }
        "ask_user_question" => {
            let asked = |Question { id, question }| Asked { id, text: question, answer: None };
            call.questions = arguments.questions.into_iter().map(asked).collect();
            (ToolKind::Other, call.questions.first().map(|first| first.text.clone()))
        }
        "create_goal" | "update_goal" | "get_goal" => {
            call.goal =
                Some(Box::new(Goal { objective: arguments.objective.clone(), status: String::new() }));
            (ToolKind::Other, Some(arguments.objective))
        }
        "subagent" | "subagent_fork" => {
            call.subagent = Some(Box::new(Task { prompt: arguments.prompt, ..Task::default() }));
            (ToolKind::Other, arguments.description.take())
        }
        "workflow" => {
            call.workflow = Some(Box::default());
            arguments.description = arguments.meta.description;
            (ToolKind::Other, Some(arguments.meta.name))
        }
        "skill" => (ToolKind::Other, arguments.name),
        "working_directory" => (ToolKind::Other, arguments.cd),
        _ => (ToolKind::Other, arguments.description.take()),
    };
    call.title = title.unwrap_or_default();
    // What would change, for an approval. The result replaces it with what did.
    if let Some(new) = arguments.new_string.or(arguments.content).filter(|_| kind == ToolKind::Edit) {
        let first_line = arguments.old_string.is_none().then_some(1);
        call.diffs.push(FileDiff { path: call.title.clone(), first_line, old: arguments.old_string, new });
    }
    let target = arguments.agent_id.filter(|_| call.action.is_some());
    let call = ToolCall { name: Some(name), kind, description: arguments.description, ..call };
    Started {
        call,
        workdir: arguments.workdir,
        background: arguments.run_in_background,
        target,
        is_rejected: false,
    }
}

/// What a tool of dsh's does, where neither its kind nor its other facts say.
fn action(name: &str) -> Option<String> {
    Some(match name {
        "ask_user_question" => tr!("Ask"),
        "web_search" => tr!("Web search"),
        "skill" => tr!("Load skill"),
        "working_directory" => tr!("Working folder"),
        "run_code" => tr!("Run code"),
        "job_output" => tr!("Check job"),
        "job_kill" => tr!("Stop job"),
        "job_list" => tr!("List jobs"),
        "send_message" => tr!("Message agent"),
        "interrupt_agent" => tr!("Interrupt agent"),
        "list_agents" => tr!("List subagents"),
        _ => return None,
    })
}
