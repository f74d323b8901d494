//! The slash commands that users bring from other agents, what a session costs, and Shift-Tab.

use serde_json::json;

use crate::rig::Rig;

/// It lists its commands a moment after the session has opened, and each turn uses the same tokens.
const AGENT: &str = r#"
import json, sys, threading
def send(**message): sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n"); sys.stdout.flush()
def update(**update): send(method="session/update", params={"sessionId": "s", "update": update})
commands = [{"name": name, "description": f"Its own {name}"} for name in ("review", "mcp", "skills", "goal", "status")]
for message in map(json.loads, sys.stdin):
    method, result = message.get("method"), {}
    if method == "initialize":
        result = {"protocolVersion": 1}
    elif method == "session/new":
        modes = [{"id": mode} for mode in ("default", "bypassPermissions", "acceptEdits", "plan")]
        models = {"currentModelId": "small", "availableModels": [{"modelId": "small"}, {"modelId": "large"}]}
        result = {"sessionId": "s", "modes": {"currentModeId": "default", "availableModes": modes}, "models": models}
        threading.Timer(0.1, update, kwargs={"sessionUpdate": "available_commands_update", "availableCommands": commands}).start()
    elif method == "session/prompt":
        text = message["params"]["prompt"][0]["text"]
        update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": f"Got {text}"})
        if text == "bill":
            update(sessionUpdate="usage_update", used=1, size=10, cost={"amount": 42, "currency": "EUR"})
        usage = {"inputTokens": 1_000_000, "cachedReadTokens": 2_000_000, "outputTokens": 100_000}
        result = {"stopReason": "end_turn", "usage": usage}
    if "id" in message:
        send(id=message["id"], result=result)
"#;
const ON_AGENT: [&str; 2] = ["--acp", "python3 agent.py"];

fn lines(rig: &Rig, input: &str) -> String {
    let output = rig.run_with_input(&[&["--cli"], &ON_AGENT[..]].concat(), input);
    assert_eq!(output.code, 0, "{output:?}");
    output.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_fallback_gives_way_to_the_agents_command_and_to_the_users() {
    let mine =
        "return { commands = { mine = { slash = 'cost', run = function(ctx) ctx.notify 'Mine' end } } }";
    let rig = Rig::new(80, 24).file("agent.py", AGENT).config(mine);
    let printed = lines(&rig, "/review main\n/mcp\n/skills\n/goal x\n/cost\n/init briefly\n/help\n");
    for said in
        ["Got /review main", "Got /mcp", "Got /skills", "Got /goal x", "Mine", "Got Write an AGENTS.md"]
    {
        assert!(printed.contains(said), "{said} is not in {printed}");
    }
    assert!(printed.contains("/status Its own status") && !printed.contains("Show the status"), "{printed}");
}

#[test]
fn cost_is_each_models_tokens_at_its_price_and_never_a_guess() {
    let priced = |large: &str| {
        let config = format!(
            "return {{ prices = {{ small = {{ input = 1, cached = 0.25, output = 10 }}, {large} }} }}"
        );
        Rig::new(80, 24).file("agent.py", AGENT).config(&config)
    };
    let day = "one\n/model large\ntwo\n/cost\n";
    let whole = lines(&priced("large = { input = 3, cached = 0.5, output = 20 }"), day);
    assert!(
        whole.contains("2.50 USD") && whole.contains("6.00 USD") && whole.contains("Total 8.50 USD"),
        "{whole}"
    );

    let uncached = priced("large = { input = 3, output = 20 }");
    let partial = lines(&uncached, day);
    assert!(partial.contains("large no price Total unknown"), "{partial}");
    assert!(
        partial.contains(r#"prices = { ["large"] = { input = N, cached = N, output = N } }"#),
        "{partial}"
    );
    assert!(lines(&uncached, "bill\n/cost\n").contains("As the agent reports it 42.00 EUR"));
}

#[test]
fn shift_tab_skips_the_modes_that_need_consent_and_typing_goes_past_the_usage_panel() {
    let app = Rig::new(100, 24).file("agent.py", AGENT).start(&ON_AGENT);
    app.wait_for("small · default");
    for mode in ["acceptEdits", "plan", "default"] {
        app.press("shift-tab").wait_for(&format!("small · {mode}"));
    }
    app.press("ctrl-u").wait_for("─ Usage ─");
    app.type_text("typed").wait_for("│ › typed");
    app.press("ctrl-u ctrl-u").wait_for("─ Usage ─");
    app.paste("pasted").wait_for("│ › pasted");
}

#[test]
fn the_usual_commands_work_on_dsh_and_its_catalog_prices_its_models() {
    let rig = Rig::new(110, 30).env("LOCAL_API_KEY", "local-key");
    let provider = format!(r#"{{ baseURL = "{}", apiKeyEnv = "LOCAL_API_KEY" }}"#, rig.model().url());
    let app = rig
        .config(&format!(
            "return {{ agents = {{ dsh = {{ providers = {{ anthropic = {provider} }} }} }},
              commands = {{ other = {{ slash = 'other', run = function(ctx)
                return ctx.request('models.select', {{ provider = 'anthropic', id = 'claude-haiku-4-5' }}) end }} }} }}"
        ))
        .start(&[]);
    app.submit("hello").wait_for_answer("Echo: hello");
    app.wait_for("tokens spent · context 1%");
    app.press("shift-tab").wait_for("plan mode · ");
    app.press("shift-tab").wait_gone("plan mode · ");

    app.submit("/rename A better name").wait_for("Renamed to A better name");
    assert!(app.submit("/status").wait_for("Session id").contains("workspace-write"));
    app.submit("/context").wait_for("In the context now");
    app.submit("/export notes.md").wait_for("Exported to");
    assert!(app.read("notes.md").contains("Echo: hello"));

    app.submit("/other").wait_for("claude-haiku-4-5");
    app.submit("/review main");
    let request = app.model().wait_for_request("A branch means the changes since the merge base");
    assert_eq!(request["body"]["model"], json!("claude-haiku-4-5"));
    app.wait_for_answer("say so.");
    let cost = app.submit("/cost").wait_for("List prices");
    assert!(cost.line_with("deepseek-official/deepseek-flash").contains("no price"), "{cost:?}");
    assert!(cost.line_with("anthropic/claude-haiku-4-5").contains("USD"), "{cost:?}");
}
