//! The tokens that an agent reports, kept by the model that used them.

use serde_json::Value;

use crate::log::{Model, ModelUsage, Tokens};

/// The counts in ACP's `usage`, with each token in just one.
pub fn read(usage: &Value) -> Option<ModelUsage> {
    let count = |name: &str| usage[name].as_u64().unwrap_or_default();
    let (mut input, mut output) = (usage["inputTokens"].as_u64()?, usage["outputTokens"].as_u64()?);
    let (cached, cache_write) = (count("cachedReadTokens"), count("cachedWriteTokens"));
    let (cache, thought) = (cached.saturating_add(cache_write), count("thoughtTokens"));
    // Agents differ on whether the input includes the cache and the output includes thought. The total tells.
    match count("totalTokens").checked_sub(input.saturating_add(output)) {
        Some(rest) if rest == cache => {}
        Some(0) => input = input.saturating_sub(cache),
        Some(rest) if rest == thought => {
            input = input.saturating_sub(cache);
            output += thought;
        }
        Some(rest) if rest == cache.saturating_add(thought) => output += thought,
        _ => {}
    }
    Some(ModelUsage { input, cached, cache_write, output, ..ModelUsage::default() })
}

/// Adds `more` to what `model` has used.
pub fn add(models: &mut Vec<ModelUsage>, model: Option<&Model>, mut more: ModelUsage) {
    if more == ModelUsage::default() {
        return;
    }
    more.provider = model.and_then(|model| model.provider.clone());
    more.id = model.map(|model| model.id.clone());
    match models.iter_mut().find(|used| used.provider == more.provider && used.id == more.id) {
        Some(used) => {
            used.input = used.input.saturating_add(more.input);
            used.cached = used.cached.saturating_add(more.cached);
            used.cache_write = used.cache_write.saturating_add(more.cache_write);
            used.output = used.output.saturating_add(more.output);
        }
        None => models.push(more),
    }
}

/// `totals` with `more` added.
pub fn sum(totals: Tokens, more: &ModelUsage) -> Tokens {
    Tokens {
        input: totals.input.saturating_add(more.input).saturating_add(more.cache_write),
        output: totals.output.saturating_add(more.output),
        cached: totals.cached.saturating_add(more.cached),
    }
}

/// What `totals` count and `models` do not.
pub fn uncounted(totals: Tokens, models: &[ModelUsage]) -> ModelUsage {
    let counted = models.iter().fold(Tokens::default(), sum);
    ModelUsage {
        input: totals.input.saturating_sub(counted.input),
        cached: totals.cached.saturating_sub(counted.cached),
        output: totals.output.saturating_sub(counted.output),
        ..ModelUsage::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cached_and_thought_tokens_count_once_however_the_agent_adds_them_up() {
        for (input, output) in [(10, 7), (100, 7), (10, 4), (100, 4)] {
            let usage = json!({
                "inputTokens": input, "outputTokens": output, "totalTokens": 107,
                "cachedReadTokens": 70, "cachedWriteTokens": 20, "thoughtTokens": 3,
            });
            let ModelUsage { input, cached, cache_write, output, .. } = read(&usage).unwrap();
            assert_eq!([input, cached, cache_write, output], [10, 70, 20, 7], "{usage}");
        }
    }

    #[test]
    fn tokens_from_before_models_were_noted_belong_to_none() {
        let model = Model { id: "new".into(), ..Model::default() };
        let mut models = Vec::new();
        add(&mut models, Some(&model), ModelUsage { input: 4, cache_write: 1, ..ModelUsage::default() });
        let earlier = uncounted(Tokens { input: 12, output: 2, cached: 0 }, &models);
        add(&mut models, None, earlier);
        assert_eq!(models[1], ModelUsage { input: 7, output: 2, ..ModelUsage::default() });
    }
}
