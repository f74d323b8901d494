//! An elicitation's schema as questions, and their answers as values that fit it.

use serde_json::{Map, Value, json};

use super::fields::{items, text};
use super::rpc::{Failure, INVALID_PARAMS};
use crate::log::{Question, QuestionOption, Reply};
use crate::tr;

const MOST_FIELDS: usize = 64;

pub struct Form {
    agent: String,
    message: String,
    /// The fields that have no good answer yet.
    fields: Vec<Field>,
    content: Map<String, Value>,
    /// The labels that accept and decline a form with no fields.
    consent: [String; 2],
}

struct Field {
    name: String,
    schema: Value,
    required: bool,
    options: Vec<(Value, QuestionOption)>,
    /// What was wrong with the last answer.
    problem: Option<String>,
}

enum Limit {
    Least(f64),
    Most(f64),
}

impl Form {
    pub fn parse(agent: &str, params: &Value) -> Result<Self, Failure> {
        let schema = &params["requestedSchema"];
        let field = |(name, field): (&String, &Value)| Field {
            name: name.clone(),
            schema: field.clone(),
            required: items(&schema["required"]).iter().any(|required| required == name),
            options: Field::options(field),
            problem: None,
        };
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields: Vec<_> = properties.take(MOST_FIELDS + 1).map(field).collect();
        if fields.len() > MOST_FIELDS {
            return Err(Failure::new(
                INVALID_PARAMS,
                format!("a form may have {MOST_FIELDS} fields at most"),
            ));
        }
        Ok(Self {
            agent: agent.into(),
            message: text(&params["message"]).unwrap_or_default(),
            fields,
            content: Map::new(),
            consent: [tr!("Accept"), tr!("Decline")],
        })
    }

    pub fn questions(&self) -> Vec<Question> {
        let mut questions: Vec<_> = self.fields.iter().map(Field::question).collect();
        if questions.is_empty() {
            let options = self.consent.clone().map(QuestionOption::new);
            questions.push(Question { id: "consent".into(), options: options.into(), ..Question::default() });
        }
        let first = &mut questions[0];
        let field = first.header.take().filter(|_| self.fields.len() > 1);
        first.header =
            Some(field.map_or_else(|| self.agent.clone(), |field| format!("{}: {field}", self.agent)));
        first.text = format!("{}\n{}", self.message, first.text).trim().into();
        questions
    }

    /// The result for the agent; `None` if some fields must be asked again.
    pub fn accept(&mut self, replies: &[Reply]) -> Option<Value> {
        if self.fields.is_empty() && !replies.iter().any(|reply| reply.selected == self.consent[..1]) {
            return Some(json!({ "action": "decline" }));
        }
        self.fields.retain_mut(|field| {
            let reply =
                replies.iter().find(|reply| reply.question == field.name).cloned().unwrap_or_default();
            match field.value(reply) {
                Ok(value) => {
                    self.content.extend(value.map(|value| (field.name.clone(), value)));
                    false
                }
                Err(problem) => {
                    field.problem = Some(problem);
                    true
                }
            }
        });
        self.fields.is_empty().then(|| json!({ "action": "accept", "content": self.content }))
    }
}

impl Field {
    fn is(&self, kind: &str) -> bool {
        self.schema["type"] == kind
    }

    fn options(schema: &Value) -> Vec<(Value, QuestionOption)> {
        let option = |value: &Value, label: Option<String>, description| {
            Some((value.clone(), QuestionOption { label: label.or(text(value))?, description }))
        };
        if schema["type"] == "boolean" {
            return vec![
                (true.into(), QuestionOption::new(tr!("Yes"))),
                (false.into(), QuestionOption::new(tr!("No"))),
            ];
        }
        let schema = if schema["type"] == "array" { &schema["items"] } else { schema };
        let plain = items(&schema["enum"]).iter().map(|value| option(value, None, None));
        let titled = items(&schema["oneOf"]).iter().chain(items(&schema["anyOf"]));
        plain
            .chain(
                titled.map(|choice| {
                    option(&choice["const"], text(&choice["title"]), text(&choice["description"]))
                }),
            )
            .flatten()
            .collect()
    }

    fn question(&self) -> Question {
        let options: Vec<_> = self.options.iter().map(|(_, option)| option.clone()).collect();
        let default = self
            .schema
            .get("default")
            .filter(|default| !default.is_null())
            .map(|default| tr!("(default: %s)", default));
        let title = text(&self.schema["title"]);
        let lines = [text(&self.schema["description"]).or(title.clone()), default, self.problem.clone()];
        Question {
            id: self.name.clone(),
            header: title.or_else(|| Some(self.name.clone())),
            text: lines.into_iter().flatten().collect::<Vec<_>>().join(" "),
            multiple: self.is("array"),
            free: options.is_empty() || self.schema["_meta"]["dtui"]["free"] == true,
            options,
            ..Question::default()
        }
    }

    /// `None` for an optional field that was left out.
    fn value(&self, reply: Reply) -> Result<Option<Value>, String> {
        let options = self.options.iter().filter(|(_, option)| reply.selected.contains(&option.label));
        let typed = reply
            .custom
            .filter(|typed| !typed.trim().is_empty())
            .map(|typed| self.typed(&typed))
            .transpose()?;
        let mut values: Vec<_> = options.map(|(value, _)| value.clone()).chain(typed).collect();
        if values.is_empty() {
            let default = self.schema.get("default").filter(|default| !default.is_null());
            return if default.is_none() && self.required {
                Err(tr!("This needs an answer."))
            } else {
                Ok(default.cloned())
            };
        }
        if !self.is("array") {
            return Ok(values.pop());
        }
        match self.exceeded(values.len() as f64, ["minItems", "maxItems"]) {
            Some(Limit::Least(least)) => Err(tr!("Choose at least %s.", least)),
            Some(Limit::Most(most)) => Err(tr!("Choose at most %s.", most)),
            None => Ok(Some(values.into())),
        }
    }

    fn typed(&self, typed: &str) -> Result<Value, String> {
        if self.is("integer") || self.is("number") {
            let number = typed
                .trim()
                .parse::<serde_json::Number>()
                .ok()
                .filter(|number| self.is("number") || !number.is_f64());
            let number = number.ok_or(if self.is("number") {
                tr!("Give a number.")
            } else {
                tr!("Give a whole number.")
            })?;
            return match self.exceeded(number.as_f64().unwrap_or_default(), ["minimum", "maximum"]) {
                Some(Limit::Least(least)) => Err(tr!("Give at least %s.", least)),
                Some(Limit::Most(most)) => Err(tr!("Give at most %s.", most)),
                None => Ok(number.into()),
            };
        }
        match self.exceeded(typed.chars().count() as f64, ["minLength", "maxLength"]) {
            Some(Limit::Least(least)) => return Err(tr!("Write at least %s characters.", least)),
            Some(Limit::Most(most)) => return Err(tr!("Write at most %s characters.", most)),
            None => {}
        }
        // The agent checks again, so a pattern that this engine cannot read is left to it.
        match self.schema["pattern"].as_str().and_then(|pattern| regex::Regex::new(pattern).ok()) {
            Some(pattern) if !pattern.is_match(typed) => Err(tr!("It must match %s.", pattern)),
            _ => Ok(typed.into()),
        }
    }

    fn exceeded(&self, amount: f64, [least, most]: [&str; 2]) -> Option<Limit> {
        match (self.schema[least].as_f64(), self.schema[most].as_f64()) {
            (Some(least), _) if amount < least => Some(Limit::Least(least)),
            (_, Some(most)) if amount > most => Some(Limit::Most(most)),
            _ => None,
        }
    }
}
