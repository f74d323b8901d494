//! Signing in: the user picks one of the agent's methods, and the agent or its own login program does the rest.

use serde_json::{Value, json};

use super::client::{Client, Link};
use super::{Ending, items, text};
use crate::harness::{Login, Slot, Update, path_text};
use crate::log::{Answer, Ask, AskKind, Level, Question, QuestionOption};

impl Client {
    /// `then` gets `reason` back if there is no way to sign in, or the user does not want to.
    pub fn sign_in(
        &mut self,
        slot: Slot,
        reason: String,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let methods = items(&self.agent["authMethods"]).to_vec();
        let options: Vec<_> = methods
            .iter()
            .map(|method| QuestionOption { label: label(method), description: text(&method["description"]) })
            .collect();
        if options.is_empty() {
            return then(self, Err(reason));
        }
        let text = format!("How do you want to sign in to {}?", self.title());
        let question = Question {
            id: "method".into(),
            header: Some("Sign in".into()),
            text,
            options,
            ..Question::default()
        };
        let show = |id| Update::Asked(Ask { id, kind: AskKind::Questions(vec![question]) });
        self.wait_for_user(slot, show, move |client, answer| {
            let Some(Answer::Questions(replies)) = answer else {
                return then(client, Err("You are not signed in.".into()));
            };
            match methods
                .iter()
                .find(|method| replies.iter().any(|reply| reply.selected.contains(&label(method))))
            {
                None => then(client, Err("You are not signed in.".into())),
                Some(method) if method["type"] == "terminal" => client.run_login(slot, method, then),
                Some(method) => {
                    client.session(slot).note(Level::Info, &format!("Signing in: {}", label(method)));
                    let call = client.rpc.call(
                        "authenticate",
                        json!({ "methodId": method["id"] }),
                        |client, outcome| {
                            then(
                                client,
                                outcome
                                    .map(drop)
                                    .map_err(|failure| format!("Signing in failed: {}", failure.message)),
                            );
                        },
                    );
                    client.session(slot).signing_in = Some(call);
                }
            }
        });
    }

    /// The program is always the one that the user configured; a method only adds to its arguments and environment.
    fn run_login(
        &mut self,
        slot: Slot,
        method: &Value,
        then: impl FnOnce(&mut Self, Result<(), String>) + 'static,
    ) {
        let command = match (self.program)(&self.launch, &self.report) {
            Ok(command) => command.into_std(),
            Err(reason) => return then(self, Err(reason)),
        };
        let own = std::iter::once(command.get_program()).chain(command.get_args());
        let mut argv: Vec<_> = match own.map(|word| path_text(word.as_ref()).map(str::to_owned)).collect() {
            Ok(own) => own,
            Err(reason) => return then(self, Err(reason)),
        };
        argv.extend(items(&method["args"]).iter().filter_map(text));
        let mut env = self.launch.spec.env.clone();
        env.extend(
            method["env"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into()))),
        );
        self.wait_for_user(
            slot,
            |ask| Update::Login(Login { ask, argv, env }),
            move |client, answer| match answer {
                Some(Answer::Choice(_)) => {
                    // What `then` asks for waits for the new process.
                    (client.link, client.ending) = (Link::Starting, Some(Ending::Restart));
                    then(client, Ok(()));
                }
                Some(Answer::Dismissed(reason)) => then(client, Err(format!("Signing in failed: {reason}"))),
                _ => then(client, Err("You are not signed in.".into())),
            },
        );
    }
}

fn label(method: &Value) -> String {
    text(&method["name"]).or_else(|| text(&method["id"])).unwrap_or_default()
}
