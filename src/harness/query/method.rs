//! Each query, with its parameters and its reply.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::*;
use crate::harness::child::Secrets;
use crate::tr;

/// The parameters of one query, as the handler of that query takes them.
pub trait Method: Serialize + Send + Sized + 'static {
    const NAME: &str;
    type Reply: DeserializeOwned + Send + 'static;

    fn of(query: &Query) -> Option<Self>;
    fn wrap(reply: Self::Reply) -> QueryReply;

    /// Reads what another process has sent towards the reply.
    fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
        serde_path_to_error::deserialize(value)
            .map_err(|error| tr!("Cannot read the agent's reply to %s: %s", Self::NAME, error))
    }
}

/// Makes each row a variant of [`Query`], a variant of [`QueryReply`] and a [`Method`].
macro_rules! queries {
    ($($(#[$doc:meta])* $name:literal $method:ident { $($field:ident: $type:ty),* } -> $reply:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(tag = "method", deny_unknown_fields)]
        pub enum Query {
            $($(#[$doc])* #[serde(rename = $name)] $method { $($field: $type),* },)*
        }

        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum QueryReply {
            $($method($reply),)*
        }

        impl Query {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$method { .. } => $name,)*
                }
            }

            /// The name of each query, and the schemas of its parameters and its reply.
            #[cfg(test)]
            pub fn schemas(types: &mut schemars::SchemaGenerator) -> Vec<(&'static str, Value, Value)> {
                use schemars::JsonSchema;
                vec![$(($name, $method::json_schema(types).into(), types.subschema_for::<$reply>().into()),)*]
            }
        }

        impl QueryReply {
            /// A reply to the same query, read from `value`.
            fn replaced(&self, value: Value) -> Result<Self, String> {
                match self {
                    $(Self::$method(_) => $method::decode(value).map(Self::$method),)*
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Serialize)]
            #[cfg_attr(test, derive(schemars::JsonSchema))]
            pub struct $method { $(pub $field: $type),* }

            impl Method for $method {
                const NAME: &str = $name;
                type Reply = $reply;

                fn of(query: &Query) -> Option<Self> {
                    let Query::$method { $($field),* } = query else { return None };
                    Some(Self { $($field: $field.clone()),* })
                }

                fn wrap(reply: $reply) -> QueryReply {
                    QueryReply::$method(reply)
                }
            }
        )*
    };
}

queries! {
    /// Installs the agent, and starts it.
    "agent.install" Install {} -> ();
    /// Starts the process again and resumes its sessions.
    "agent.restart" Restart {} -> ();
    /// Has the agent store a key.
    "credentials.set" SetCredential { name: String, value: String } -> ();
    /// Asks the user which of the agent's ways to sign in to take, and takes it.
    "auth.login" LogIn {} -> ();
    /// Signs out of the agent.
    "auth.logout" LogOut {} -> ();
    /// Runs one of the agent's own slash commands. Its result arrives as a notice, and on dsh also as the reply.
    "command.run" RunCommand { line: String } -> Option<String>;

    /// Lists the sessions that have a message, newest first.
    "sessions.list" ListSessions {} -> Vec<SessionSummary>;
    /// Finds the sessions whose messages or tool calls hold `text`, newest first. With `ids` it reads only those,
    /// in that order, and fails if another search with `ids` starts meanwhile.
    "sessions.search" SearchSessions { text: String, ids: Option<Vec<String>> } -> Vec<SessionMatch>;
    /// Reads the end of a session without taking it.
    "sessions.preview" PreviewSession { id: String } -> SessionPreview;
    /// Renames session `id`, or this one.
    "sessions.rename" RenameSession { id: Option<String>, title: String } -> ();
    /// Deletes a session that is not open.
    "sessions.delete" DeleteSession { id: String } -> ();
    /// Returns once all that has happened is on disk.
    "session.flush" Flush {} -> ();
    /// Writes the agent's own archive of the session. It never replaces a file.
    "session.export" Export { path: PathBuf } -> Exported;
    /// Copies the session with its permissions: whole, or up to the turn of the user's message whose `seq`
    /// is `before`. It fails if the agent cannot forget the rest.
    "session.fork" Fork { before: Option<u64> } -> Forked;
    /// Copies the whole session into another folder: `cwd`, or else the one that dtui was started in.
    "session.move" MoveSession { cwd: Option<PathBuf> } -> Forked;

    /// Lists the models that the session can use.
    "models.list" ListModels {} -> ModelCatalog;
    /// Changes the session's model.
    "models.select" SelectModel { provider: Option<String>, id: String, effort: Option<String> } -> ();
    /// Lists the agent's permission presets or modes.
    "permissions.list" ListPermissions {} -> Vec<Permission>;
    /// Changes the session's permission preset or mode.
    "permissions.select" SelectPermission { name: String } -> ();
    /// Lists the agent's other settings for this session.
    "options.list" ListOptions {} -> Vec<AgentOption>;
    /// Changes one of those settings.
    "options.set" SetOption { id: String, value: Value } -> ();

    /// Sets the goal, or without an `objective` clears it.
    "goal.set" SetGoal { objective: Option<String> } -> ();
    /// Stops a background job.
    "jobs.cancel" CancelJob { id: String } -> ();
    /// Gives a job's output after `cursor`. It waits until there is some, or the job ends.
    "jobs.output" ReadJob { id: String, cursor: Option<u64> } -> JobOutput;
    /// Sends a follow-up to a subagent.
    "subagents.prompt" PromptSubagent { id: String, text: String } -> ();
    /// Interrupts a subagent's turn.
    "subagents.interrupt" InterruptSubagent { id: String } -> ();

    /// Lists the agent's skills.
    "skills.list" ListSkills {} -> Vec<Skill>;
    /// Lists the agent's tools and MCP servers.
    "tools.list" ListTools {} -> ToolCatalog;
    /// Lists the agent's own plugins.
    "plugins.list" ListPlugins {} -> Vec<AgentPlugin>;
    /// Enables or disables one of the agent's own plugins.
    "plugins.enable" EnablePlugin { id: String, enabled: bool } -> ();
    /// Lists what the agent keeps between sessions.
    "memory.list" ListMemory {} -> Vec<MemoryNote>;
    /// Lists the files that the agent holds for this session.
    "uploads.list" ListUploads {} -> Vec<Upload>;
    /// Fetches an image of the history.
    "attachment.read" ReadAttachment { id: String } -> Attachment;
    /// Says how to run `argv` under the session's sandbox policy.
    "sandbox.confine" Confine { argv: Vec<String> } -> Confinement;
}

impl QueryReply {
    /// The reply with `keys` masked in all its text.
    pub fn masked(self, keys: &Secrets) -> Result<Self, String> {
        // These are used, and not shown: a mask would break them.
        if matches!(self, Self::Confine(_) | Self::ReadAttachment(_)) {
            return Ok(self);
        }
        let mut value = self.to_json()?;
        keys.scrub_value(&mut value);
        self.replaced(value)
    }

    /// The reply as Lua gets it. It fails on a path that is not Unicode.
    pub fn to_json(&self) -> Result<Value, String> {
        serde_json::to_value(self).map_err(|error| error.to_string())
    }
}
