//! Which queries change permissions, and whether the choice that one makes needs the user's consent.

use crate::harness::{Query, QueryReply, permission};

/// The preset or mode that `query` selects, directly or by the agent's own command.
pub fn selected_permission(query: &Query) -> Option<&str> {
    match query {
        Query::SelectPermission { name } => Some(name),
        Query::RunCommand { line } => permission::selected_by(line),
        _ => None,
    }
}

/// The query that lists the choices of `query`, if that may change permissions.
pub fn listing(query: &Query) -> Option<Query> {
    match query {
        Query::SetOption { .. } => Some(Query::ListOptions {}),
        _ => selected_permission(query).map(|_| Query::ListPermissions {}),
    }
}

/// Whether `query` needs consent. So does a choice that is not in `listed`, which may be another name for any.
pub fn is_needed(query: &Query, listed: &QueryReply) -> bool {
    match (query, listed) {
        (Query::SetOption { id, value }, QueryReply::ListOptions(options)) => {
            let option = options.iter().find(|option| option.id == *id);
            let choice =
                option.and_then(|option| option.choices.iter().find(|choice| choice.value == *value));
            choice.is_none_or(|choice| choice.consent.is_some())
        }
        (_, QueryReply::ListPermissions(presets)) => {
            let preset =
                presets.iter().find(|preset| Some(preset.name.as_str()) == selected_permission(query));
            preset.is_none_or(|preset| preset.consent.is_some())
        }
        _ => true,
    }
}
