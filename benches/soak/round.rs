//! One round of work. It ends as it began: in the first tab, with no pane or panel open.

use serde_json::json;

use crate::rig::{App, Rig};

const EXAMPLES: [(&str, &str); 3] = [
    ("git/init.lua", include_str!("../../examples/plugins/git/init.lua")),
    ("git/git_status.lua", include_str!("../../examples/plugins/git/git_status.lua")),
    ("gauge/init.lua", include_str!("../../examples/plugins/gauge/init.lua")),
];
const PANELS: [(&str, &str); 8] = [
    ("ctrl-p", "─ Commands "),
    ("f1", "─ Help "),
    ("ctrl-o", "─ Sessions "),
    ("ctrl-y", "─ Activity "),
    ("ctrl-b", "─ Jobs "),
    ("ctrl-r", "─ History "),
    ("alt-o", "─ Open sessions "),
    ("alt-g", "│ Git"),
];

/// A repository to work in, and a config with two plugins.
pub fn prepare(rig: Rig) -> Rig {
    rig.git(&["init"]);
    for (path, source) in EXAMPLES {
        rig.write(&format!("~/{path}"), source);
    }
    rig.env("PS1", "$ ").config(&config(0, "default"))
}

fn config(round: u64, theme: &str) -> String {
    format!(
        "return {{
          theme = '{theme}',
          status = {{ round = {{ priority = 100, view = function() return 'config {round};' end }} }},
          plugins = {{
            gauge = {{ path = '~/gauge' }},
            git = {{ path = '~/git', allow = {{ 'exec:git', 'events', 'composer' }} }},
          }},
        }}"
    )
}

/// Returns the terminal that has attached in the place of `app`.
pub fn play(app: App, program: &str, round: u64) -> App {
    turns(&app, round);
    reloads(&app, round);
    panels(&app);
    panes(&app);
    tab(&app, round);
    app.resize(70, 20).press("pageup").wait_for("More below");
    app.resize(200, 60).press("ctrl-end").wait_gone("More below");
    assert_eq!(app.submit("/detach").wait_exit(), 0);
    // The model's log has the whole conversation once for each request.
    std::fs::remove_file(app.root().join("model/requests.jsonl")).ok();
    let attached = app.spawn(program, &["attach"]);
    attached.wait_for("Ready");
    attached
}

fn turns(app: &App, round: u64) {
    let start = |prompt: &str, script: &str| {
        let prompt = format!("{prompt} {round}");
        app.model().on(&prompt, script);
        app.submit(&prompt)
    };
    start("explain", "stream 150 200").wait_for("Writing");
    app.wait_for_answer("STREAM-END");

    let write = json!({ "file_path": format!("part{round}.rs"), "content": "fn main() {}\n".repeat(10) });
    let outside = json!({
        "description": "Count", "command": "seq 200; touch ../outside",
        "sandbox_permissions": "danger-full-access", "justification": "It is outside the workspace",
    });
    start("work", &format!("tool write {write}\ntool bash {outside}\nsay Worked {round}."));
    app.wait_for_ask("touch ../outside");
    app.press(if round.is_multiple_of(2) { "y" } else { "n" }).wait_for_answer(&format!("Worked {round}."));

    start("wait", "hang").wait_until("the model hangs", |screen| {
        screen.text().split_once(&format!("wait {round}")).is_some_and(|(_, rest)| rest.contains("Waiting"))
    });
    app.press("esc").wait_for("○ Ready");
}

fn reloads(app: &App, round: u64) {
    app.save("init.lua", config(round, "papr"));
    app.wait_for("no theme");
    app.save("init.lua", config(round, if round.is_multiple_of(2) { "ember" } else { "fjord" }));
    app.wait_for(&format!("config {round};"));
}

fn panels(app: &App) {
    for (key, heading) in PANELS {
        app.press(key).wait_for(heading);
        app.press("down esc").wait_gone(heading);
    }
    app.type_text("@part").wait_for("@part");
    app.wait_for("part1.rs");
    app.press("esc ctrl-u").wait_gone("@part");
}

fn panes(app: &App) {
    app.press("ctrl-] c").wait_for("1 Shell");
    app.submit("seq 20000; echo $((6 * 7)) done").wait_for("42 done");
    app.press("ctrl-] c").wait_for("2 Shell");
    app.press("ctrl-] x").wait_gone("2 Shell");
    app.press("ctrl-] 1 ctrl-] x").wait_gone("1 Shell");
}

fn tab(app: &App, round: u64) {
    app.press("alt-t").wait_gone(&format!("wait {round}"));
    app.submit("hello").wait_for_answer("Echo: hello");
    app.submit("/close").wait_gone("Echo: hello");
}
