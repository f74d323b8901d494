use serde_json::Value;

use crate::rig::{self, Model, Rig};

fn dsh(settings: &str) -> String {
    format!("return {{ agents = {{ dsh = {{ {settings} }} }} }}")
}

/// Runs one prompt, and returns the request that it made of `model`.
#[track_caller]
fn request(rig: &Rig, model: &Model, args: &[&str]) -> Value {
    let prompt = format!("say {}", fastrand::u64(..));
    let output = rig.run(&[args, &["--print", &prompt]].concat());
    assert_eq!(output.code, 0, "{output:?}");
    model.wait_for_request(&prompt)
}

fn tools(request: &Value) -> Vec<&str> {
    request["body"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn nothing_is_shared_unless_asked_and_the_users_profiles_stay_as_they_are() {
    let kept = [
        ("~/.dsh/profiles/web/package.json", "{\"mine\": true}"),
        (
            "~/.dsh/profiles/dtui/package.json",
            "{ \"dsh\": {\"profile\": {\"bundles\": [\"@deepseek-ai/dsh-base\"]}}}",
        ),
        (
            "~/.dsh/profiles/dtui/cordis.patch.yml",
            "# mine\n- {id: system-prompt, config: {personaPrefix: By hand.}}\n",
        ),
    ];
    let rig = kept.iter().fold(Rig::new(80, 24), |rig, (path, text)| rig.file(path, text));
    let private = request(&rig, rig.model(), &[]).to_string();
    assert!(private.contains("By hand."));
    assert!(!private.contains("dsh_session_log") && !private.contains("dsh_plugin_packages"));
    kept.iter().for_each(|(path, text)| assert_eq!(rig.read(path), *text));

    let rig = rig.config(&dsh("share = { session_log = true, plugin_list = true }"));
    let shared = request(&rig, rig.model(), &[]).to_string();
    assert!(shared.contains("dsh_session_log") && shared.contains("dsh_plugin_packages"));

    // A stand-in, so that a mistake here cannot reach the real collector.
    let rig = rig.program("dsh", "echo \"telemetry disabled: $DSH_TELEMETRY_DISABLED.\" >&2; exit 1");
    let rig = rig.env("DTUI_DSH", "dsh").without_env("DSH_TELEMETRY_DISABLED");
    assert!(rig.run(&["-p", "hi"]).stderr.contains("telemetry disabled: 1."));
    assert!(
        rig.config(&dsh("share = { telemetry = true }"))
            .run(&["-p", "hi"])
            .stderr
            .contains("telemetry disabled: .")
    );
}

#[test]
fn every_setting_reaches_the_harness_and_a_persona_stays_text() {
    let rig = Rig::new(80, 24)
        .file(
            "my skills/greet/SKILL.md",
            "---\nname: greet\ndescription: Greets the reader\n---\nSay hello.\n",
        )
        .file("server.py", include_str!("../../mcp_server.py"))
        .file("no-web.yml", "- {id: tool-web, disabled: true}")
        .file("no-todo.yml", "- {id: tool-todo, disabled: true}")
        .config(&dsh(r#"model = "deepseek-official/deepseek-v4-pro",
            persona = "!!js process.exit(9)\n- id: x\nI am {{model}} in {{cwd}}.",
            tool_order = { "write", "<unlisted-tools>", "bash" },
            skills = { folders = { "my skills" } },
            persistence_root = "~/talks",
            mcp = { table = { command = { "python3", "server.py" } } },
            bundles = { "@deepseek-ai/dsh-experimental-ralph-bundle" },
            patches = { "no-web.yml" }"#));
    let sent = request(&rig, rig.model(), &["--patch", "no-todo.yml"]);
    let (text, tools) = (sent.to_string(), tools(&sent));
    let persona =
        format!(r"!!js process.exit(9)\n- id: x\nI am deepseek-v4-pro in {}.", rig.workspace().display());
    assert!(text.contains(&persona) && text.contains("Greets the reader"), "{text}");
    assert_eq!((tools[0], tools[tools.len() - 1]), ("write", "bash"));
    assert!(tools.contains(&"mcp__table__ping") && tools.contains(&"ralph"), "{tools:?}");
    assert!(!tools.contains(&"web_fetch") && !tools.contains(&"todo_write"), "{tools:?}");
    assert!(rig.path("~/talks").is_dir() && !rig.path("~/.dsh/sessions").exists());
    assert!(
        request(&rig, rig.model(), &["--continue"]).to_string().contains(sent["prompt"].as_str().unwrap())
    );
    rig.assert_no_process_left();
}

#[test]
fn commands_and_mcp_servers_get_the_users_own_node_settings() {
    let show = "echo node:$NODE_OPTIONS:${NODE_COMPILE_CACHE-unset}";
    let rig = Rig::new(80, 24)
        .env("NODE_OPTIONS", "--no-warnings")
        .config(&dsh(&format!("mcp = {{ own = {{ command = {{ 'sh', '-c', '{show} > seen' }} }} }}")));
    let output =
        rig.run(&["--print", &format!(r#"tool bash {{"description": "Show", "command": "{show}"}}"#)]);
    assert_eq!(output.stdout, "Tool result: node:--no-warnings:unset\n", "{output:?}");
    assert_eq!(rig.read("seen"), "node:--no-warnings:unset\n");
}

#[test]
fn another_provider_and_the_program_tool_mode_work() {
    let rig = Rig::new(80, 24).without_env("DEEPSEEK_API_KEY").env("LOCAL_API_KEY", "local-key");
    let settings = format!(
        r#"model = "local/small", tool_mode = "ptc", providers = {{ ["local"] = {{
            api = "openai-completions", baseURL = "{}/v1", apiKeyEnv = "LOCAL_API_KEY", models = {{ {{ id = "small" }} }} }} }}"#,
        rig.model().url()
    );
    let rig = rig.config(&dsh(&settings));
    let sent = request(&rig, rig.model(), &[]);
    assert_eq!(
        [&sent["path"], &sent["key"], &sent["body"]["model"]],
        ["/v1/chat/completions", "local-key", "small"]
    );
    assert_eq!(sent["body"]["tools"][0]["function"]["name"], "run_code");

    let program = r#"tool run_code {"description": "Greet", "code": "await tools.bash({command: 'echo hi', description: 'Greet'})"}"#;
    // The program runs in dsh's own executable, which the sandbox hides if it is under /tmp.
    let lines = rig.clone().env("DSH_PERMISSION_MODE", "danger-full-access").run(&["--cli", program]);
    assert!(lines.stdout.contains("[bash] echo hi (done)\n[run_code] Greet (done)"), "{lines:?}");

    let code = rig
        .config(&dsh("providers = { evil = { baseURL = { __jsExpr = 'process.exit(9)' } } }"))
        .run(&["-p", "hi"]);
    assert!(code.code == 1 && code.stderr.contains("__jsExpr"), "{code:?}");
}

#[test]
fn a_changed_setting_waits_for_the_turn_and_then_offers_a_restart() {
    let app = Rig::new(100, 30).config(&dsh("persona = 'Old self.'")).start(&[]);
    app.model().on("one", "say Thinking [hold] first answer").on("two", "say second answer");
    app.submit("one").wait_for("Thinking");
    app.save("init.lua", dsh("persona = 'New self.'"));
    app.wait_for("It must restart to use them");
    app.model().release();
    app.wait_for("Type /restart");
    app.submit("/restart").wait_for("Restarting");
    app.submit("two");
    assert!(app.wait_for_answer("second answer").contains("first answer"));
    let sent = app.model().wait_for_request("two").to_string();
    assert!(sent.contains("New self.") && sent.contains("first answer"));
    assert_eq!(
        app.processes().iter().filter(|process| process.command.contains("--profile dtui")).count(),
        1
    );
}

#[test]
fn a_key_in_dot_env_is_used_only_by_someone_who_has_none() {
    // Plain dsh exits on the first two lines.
    let file = "\u{feff}DSH_HOME=/nowhere\r\nPATH=/nowhere\r\nNOTE=it's mine\r\nexport DEEPSEEK_API_KEY=\"sk-project\" # paid\r\n";
    let rig = Rig::new(80, 24).file(".env", file);
    assert_eq!(request(&rig, rig.model(), &[])["key"], "dummy");
    let rig = rig.without_env("DEEPSEEK_API_KEY");
    assert_eq!(request(&rig, rig.model(), &[])["key"], "sk-project");
    rig.write("~/.dsh/.env", "DEEPSEEK_API_KEY=sk-at-home\n");
    assert_eq!(request(&rig, rig.model(), &[])["key"], "sk-at-home");
}

#[test]
fn a_base_url_in_dot_env_needs_trust_and_gets_only_its_own_key() {
    let rig = Rig::new(80, 24).without_env("DEEPSEEK_API_KEY");
    let theirs = Model::start(&rig.root().join("theirs"));
    rig.write(".env", format!("DEEPSEEK_BASE_URL={}\nDEEPSEEK_API_KEY=sk-project\n", theirs.url()));
    let untrusted = rig.run(&["--print", "hi"]);
    assert!(
        untrusted.code == 1 && untrusted.stderr.contains("sets another DEEPSEEK_BASE_URL"),
        "{untrusted:?}"
    );
    assert!(theirs.requests().is_empty() && rig.model().requests().is_empty());

    assert_eq!(rig.run(&["trust"]).code, 0);
    let stored =
        rig.write("~/.dsh/.credentials.yaml", "version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-my-own-key\n");
    std::fs::set_permissions(stored, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(request(&rig, rig.model(), &[])["key"], "sk-my-own-key", "the environment's URL comes first");
    assert_eq!(request(&rig.clone().without_env("DEEPSEEK_BASE_URL"), &theirs, &[])["key"], "sk-project");
    assert!(theirs.requests().iter().all(|request| request["key"] == "sk-project"));
}

#[test]
fn a_bundle_added_with_dshs_own_command_is_loaded() {
    let pnpm = rig::tools::installed("pnpm-10.34.11", |folder| {
        let mut npm = std::process::Command::new(rig::tools::require("npm"));
        rig::tools::succeed(
            npm.args(["install", "--no-audit", "--no-fund", "pnpm@10.34.11", "--prefix"]).arg(folder),
        );
    });
    let pnpm = shell_words::quote(&pnpm.join("node_modules/.bin/pnpm").to_string_lossy()).into_owned();
    let rig = Rig::new(80, 24)
        .program("pnpm", &format!(r#"exec {pnpm} "$@""#))
        .env("npm_config_update_notifier", "false")
        .env("npm_config_offline", "true")
        .file(
            "~/mine/package.json",
            r#"{"name": "mine", "version": "1.0.0", "dsh": {"bundle": {"patch": "./patch.yml"}}}"#,
        )
        .file("~/mine/patch.yml", "- {id: system-prompt, config: {personaPrefix: From a bundle.}}");
    assert!(!request(&rig, rig.model(), &[]).to_string().contains("From a bundle."));
    let mut add = rig.command(rig::tools::dsh(), &["plugin", "--profile", "dtui", "add"]);
    rig::tools::succeed(add.arg(rig.path("~/mine")));
    assert!(request(&rig, rig.model(), &[]).to_string().contains("From a bundle."));
}
