use std::sync::mpsc::Receiver;

use super::*;
use crate::log::AgentCommand;

struct Conversation {
    session: Session,
    requests: Receiver<Request>,
}

impl Conversation {
    fn starting() -> Self {
        let (sink, requests) = Sink::channel();
        Self { session: Session::open(Target::New { cwd: "/".into(), model: None }, sink), requests }
    }

    fn open(&mut self) {
        let plan = AgentCommand {
            name: "plan".into(),
            description: String::new(),
            hint: None,
            as_prompt: false,
            has_request: false,
        };
        self.session.apply(Update::Fact(Fact::AgentCommands(vec![plan])));
        self.session.apply(Update::Opened { id: "one".into(), cwd: "/".into() });
    }

    fn in_turn() -> Self {
        let mut conversation = Self::starting();
        conversation.open();
        conversation.submit("first");
        conversation.deliver();
        conversation
    }

    fn submit(&mut self, text: &str) {
        self.session.submit(Prompt::new(text), Delivery::Queue).unwrap();
    }

    /// Delivers every prompt that was sent, and gives their texts.
    fn deliver(&mut self) -> Vec<String> {
        let mut texts = Vec::new();
        while let Ok(request) = self.requests.try_recv() {
            if let Request::Prompt { prompt, .. } = request {
                self.log(Event::User {
                    prompt: Some(prompt.id),
                    text: prompt.text.as_str().into(),
                    images: vec![],
                });
                texts.push(prompt.text);
            }
        }
        texts
    }

    fn log(&mut self, event: Event) {
        self.session.apply(Update::Record(Record::now(event)));
    }

    fn end(&mut self, reason: TurnEnd) {
        self.log(Event::TurnEnded { reason, error: None });
    }

    fn held(&self) -> Vec<&str> {
        let held = self.session.unsent().iter().filter(|unsent| unsent.stage == Stage::Held);
        held.map(|unsent| unsent.prompt.text.as_str()).collect()
    }

    fn bodies(&self) -> Vec<&Body> {
        let transcript = &self.session.transcript;
        let bodies = transcript.ids().filter_map(|id| transcript.get(id)).map(|entry| &entry.body);
        bodies.filter(|body| **body != Body::Blank).collect()
    }
}

#[test]
fn queued_prompts_go_one_turn_at_a_time() {
    let mut conversation = Conversation::in_turn();
    conversation.submit("a");
    conversation.submit("b");
    assert!(conversation.deliver().is_empty());
    conversation.end(TurnEnd::Completed);
    assert_eq!(conversation.deliver(), ["a"]);
    conversation.end(TurnEnd::Completed);
    assert_eq!(conversation.deliver(), ["b"]);
}

#[test]
fn an_interrupt_holds_the_queue_and_keeps_late_text_out_of_the_next_turn() {
    let mut conversation = Conversation::in_turn();
    conversation.submit("queued");
    conversation.session.interrupt();
    conversation.submit("next");
    conversation.session.apply(Update::Live(Live::Answer("late".into())));
    assert!(conversation.deliver().is_empty());
    conversation.end(TurnEnd::Cancelled);
    assert_eq!(conversation.deliver(), ["next"]);
    assert_eq!(conversation.held(), ["queued"]);
    assert!(matches!(
        conversation.bodies()[..],
        [Body::User { .. }, Body::Stopped { .. }, Body::Turn(_), Body::User { .. }]
    ));
}

#[test]
fn a_failed_turn_holds_the_queue_until_it_is_released() {
    let mut conversation = Conversation::in_turn();
    conversation.submit("queued");
    conversation.end(TurnEnd::Failed);
    assert_eq!(conversation.session.activity(), Activity::Idle);
    assert!(conversation.session.release_held());
    assert_eq!(conversation.deliver(), ["queued"]);
}

#[test]
fn a_command_typed_before_the_agent_is_up_runs_before_the_prompt_after_it() {
    let mut conversation = Conversation::starting();
    conversation.submit("/plan");
    conversation.submit("go");
    assert!(conversation.deliver().is_empty());
    conversation.open();
    let command = Request::Query { ticket: 1, query: Query::RunCommand { line: "/plan".into() } };
    assert_eq!(conversation.requests.try_iter().collect::<Vec<_>>(), [command]);
    conversation.session.apply(Update::Reply { ticket: 1, result: Ok(QueryReply::RunCommand(None)) });
    assert_eq!(conversation.deliver(), ["go"]);
}

#[test]
fn a_returned_prompt_leaves_the_transcript_and_is_kept() {
    let mut conversation = Conversation::starting();
    let prompt = Prompt::new("hello");
    conversation.session.submit(prompt.clone(), Delivery::Queue).unwrap();
    assert_eq!(conversation.bodies().len(), 1);
    conversation.session.apply(Update::Returned { prompt: prompt.id, reason: Some("no".into()) });
    assert!(conversation.bodies().is_empty());
    assert_eq!(conversation.held(), ["hello"]);
}

#[test]
fn steers_that_an_interrupt_returns_keep_their_order_ahead_of_the_queue() {
    for order in [[0, 1], [1, 0]] {
        let mut conversation = Conversation::in_turn();
        conversation.submit("queued");
        let steers = [Prompt::new("one"), Prompt::new("two")];
        for steer in &steers {
            conversation.session.submit(steer.clone(), Delivery::Steer).unwrap();
        }
        conversation.session.interrupt();
        for at in order {
            conversation.session.apply(Update::Returned { prompt: steers[at].id.clone(), reason: None });
        }
        assert_eq!(conversation.held(), ["one", "two", "queued"]);
    }
}

#[test]
fn a_path_is_a_message_and_a_slip_names_the_nearest_command() {
    assert_eq!(slash::route("/usr/bin/env is missing", Some(&[])), slash::Route::Message);
    assert_eq!(slash::route("/tmp is full", Some(&[])), slash::Route::Message);
    assert_eq!(slash::route("/plna", Some(&[])), slash::Route::Unknown);
    assert_eq!(slash::unknown("/plna now", ["plan", "model"]), "No command /plna; try /plan");
}

#[test]
fn the_queue_refuses_more_text_than_it_may_hold() {
    let (mut session, largest) = (Conversation::in_turn().session, "x".repeat(MESSAGE_LIMIT));
    for _ in 0..4 {
        session.submit(Prompt::new(largest.clone()), Delivery::Queue).unwrap();
    }
    assert!(session.submit(Prompt::new("x"), Delivery::Queue).unwrap_err().to_string().contains("64 MiB"));
}

#[test]
fn the_queue_refuses_more_messages_than_it_may_hold() {
    let mut session = Conversation::in_turn().session;
    let refusal = (0..=1000).find_map(|_| session.submit(Prompt::new("x"), Delivery::Queue).err());
    assert!(refusal.unwrap().to_string().contains("1000 messages"));
    assert_eq!(session.unsent().len(), 1000);
}
