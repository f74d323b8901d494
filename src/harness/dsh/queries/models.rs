//! The model catalog, choosing from it, and whether a provider has its key.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::fuzzy;
use crate::harness::Status;
use crate::harness::dsh::facts::{items, text};
use crate::harness::dsh::gateway::Gateway;
use crate::harness::dsh::shared::Shared;
use crate::harness::query::Method;
use crate::harness::query::method::{ListModels, SelectModel};
use crate::harness::query::reply::{ModelCatalog, ModelEntry};
use crate::tr;

#[derive(Deserialize)]
pub struct Credential {
    pub name: String,
    pub configured: bool,
}

/// What `provider` needs to be used; `None` if nothing.
pub async fn credential(gateway: &Gateway, provider: Option<&str>) -> Option<Credential> {
    gateway.call("dtui/credential", json!({ "provider": provider })).await.ok()?
}

pub async fn check_key(shared: Arc<Shared>, gateway: Gateway, provider: Option<String>) {
    match credential(&gateway, provider.as_deref()).await {
        _ if gateway.is_closed() => {}
        Some(Credential { name, configured: false }) => shared.set_status(Status::NeedsKey { name }),
        _ => shared.set_status(Status::Ready),
    }
}

/// Each model in the catalog, after its provider's name.
fn entries(catalog: &Value) -> impl Iterator<Item = (&str, &Value)> {
    items(&catalog["groups"]).flat_map(|group| {
        items(&group["models"]).map(|model| (group["id"].as_str().unwrap_or_default(), model))
    })
}

pub async fn list(shared: &Shared, gateway: &Gateway) -> Result<ModelCatalog, String> {
    let catalog = gateway.request("session/modelCatalog", json!({})).await?;
    let field = |value: &Value| ListModels::decode::<String>(value.clone());
    let mut models = Vec::new();
    for (provider, model) in entries(&catalog) {
        let efforts = items(&model["reasoning"]["efforts"]).map(|effort| field(&effort["id"]));
        models.push(ModelEntry {
            provider: Some(provider.to_owned()),
            id: field(&model["id"])?,
            name: field(&model["name"])?,
            efforts: efforts.collect::<Result<_, _>>()?,
        });
    }
    Ok(ModelCatalog { models, becomes_default: shared.launch.spec.model.is_none() })
}

/// The provider and the model that `wanted` names, as `provider/model` or as a model alone.
pub async fn resolve(shared: &Shared, gateway: &Gateway, wanted: &str) -> Result<(String, String), String> {
    let catalog = gateway.request("session/modelCatalog", json!({})).await?;
    let known =
        entries(&catalog).filter_map(|(provider, model)| Some((provider.to_owned(), text(&model["id"])?)));
    let known: Vec<_> = known.collect();
    let names: Vec<_> = known.iter().map(|(provider, model)| format!("{provider}/{model}")).collect();
    let exact = names.iter().position(|name| name == wanted);
    if let Some(at) = exact.or_else(|| known.iter().position(|(_, model)| model == wanted)) {
        return Ok(known[at].clone());
    }
    // A provider lists no models until it has a key.
    let provider =
        wanted.split_once('/').map(|(provider, _)| provider).or(catalog["default"]["provider"].as_str());
    if let Some(Credential { name, configured: false }) = credential(gateway, provider).await {
        shared.set_status(Status::NeedsKey { name: name.clone() });
        return Err(tr!("Cannot use the model %s: %s is not set", wanted, name));
    }
    if names.is_empty() {
        return Err(tr!(
            "No model %s: no provider has loaded. Check its settings, such as the base URL",
            wanted
        ));
    }
    let mut offered = fuzzy::nearest(wanted, names.iter().map(String::as_str));
    if offered.is_empty() {
        offered = names.iter().take(8).map(String::as_str).collect();
    }
    Err(tr!("No model %s; try %s", wanted, offered.join(", ")))
}

pub async fn select(
    shared: &Shared,
    gateway: &Gateway,
    session: &str,
    SelectModel { provider, id, effort }: SelectModel,
) -> Result<(), String> {
    let wanted = provider.map_or_else(|| id.clone(), |provider| format!("{provider}/{id}"));
    let (provider, model) = resolve(shared, gateway, &wanted).await?;
    let mut choice = json!({ "sessionId": session, "provider": provider, "model": model });
    if let Some(effort) = effort {
        choice["reasoningEffort"] = effort.into();
    }
    // With a model in the user's settings, a saved default would never apply.
    match shared.launch.spec.model {
        Some(_) => gateway.request("dtui/selectModel", choice).await?,
        None => gateway.request("session/selectModel", json!({ "request": choice })).await?,
    };
    Ok(())
}
