//! dtui without its full screen.

mod causes;
mod commands;
mod doctor;
mod launch;
mod line;
mod print;

const ESCALATE: &str = r#"tool bash {"description": "Leave", "command": "touch ../out", "sandbox_permissions": "danger-full-access", "justification": "Outside"}"#;
const ASK: &str = r#"tool ask_user_question {"questions": [{"id": "q", "question": "Which one?", "options": [{"label": "Rust"}, {"label": "Lua"}]}]}"#;
