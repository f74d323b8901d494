use std::os::unix::fs::PermissionsExt;

use crate::rig::{App, Rig};

#[test]
fn a_key_in_dshs_home_is_masked_as_dsh_reads_it_even_while_the_model_repeats_it_in_pieces() {
    let dotenv = r#"export OTHER_API_KEY="sk-at-home-only" # paid
A_API_KEY=first$dollar
B_API_KEY="second$dollar"
C_API_KEY=third's-quote # paid
"#;
    let rig = Rig::new(100, 30).file("~/.dsh/.env", dotenv);
    let script = "say It is sk-at[cut]-home[cut]-only [hold] and not sk-at";
    rig.model().on("tell", script).release();
    assert_eq!(rig.run(&["--cli", "tell"]).stdout, "It is [redacted] and not sk-at\n");

    let app = rig.start(&[]);
    app.submit("tell").wait_for("It is [redacted]");
    app.model().release();
    app.wait_for_answer("and not sk-at");
    assert!(!app.output().contains("home"));
    app.model().on("list", "say first$dollar second$dollar third's-quote");
    app.submit("list").wait_for_answer("  [redacted] [redacted] [redacted]");
}

#[test]
fn what_commands_print_on_dsh() {
    let config = "return {
      agents = { dsh = { mcp = { hub = { command = { 'true', '--token', 'XXXX-0123456789-YYYY' } } } } },
      commands = { save = { slash = 'save', run = function(ctx)
        return ctx.run('transcript.export', { path = 'out.md' }) end } } }";
    let rig = Rig::new(100, 50).config(config).env("DATABASE_URL", "postgres://ada:hunter@db/books");
    rig.start(&[]).in_turn(&[
        what_cat_shows_of_an_env_file_is_masked_on_screen_and_in_a_private_export_but_not_in_an_approval,
        secrets_in_urls_and_arguments_are_masked_in_output_that_comes_in_pieces,
    ]);
}

fn secrets_in_urls_and_arguments_are_masked_in_output_that_comes_in_pieces(app: &App) {
    let print = "printf 'found XXXX-0123'; until [ -e $1 ]; do sleep 0.05; done; echo \"456789-YYYY $DATABASE_URL\"; exec sleep 600";
    app.resize(120, 40).write("print.sh", print);
    let masked = "found [redacted] postgres://ada:[redacted]@db/books";
    app.submit(r#"tool bash {"description": "Print", "command": "sh print.sh one"}"#).wait_for("found");
    app.write("one", "");
    app.wait_for(masked);
    app.press("esc").wait_for_answer("Interrupted");

    app.submit("/new").wait_gone("Interrupted");
    app.submit(
        r#"tool bash {"description": "Print", "command": "sh print.sh two", "run_in_background": true}"#,
    );
    app.wait_for_answer("Tool result");
    app.press("ctrl-b").wait_for("found");
    app.write("two", "");
    app.wait_for(masked);
    assert!(["XXXX", "YYYY", "hunter"].iter().all(|secret| !app.output().contains(secret)));
}

fn what_cat_shows_of_an_env_file_is_masked_on_screen_and_in_a_private_export_but_not_in_an_approval(
    app: &App,
) {
    app.write("notes", format!("ghp_{}\n", "ZZZZ1".repeat(8)));
    app.submit("hello").wait_for_answer("Echo: hello");
    app.write(
        ".env",
        "DEBUG=true\nSTRIPE_SECRET=ZZZZ-0123\nDB_PASSWORD='ZZZZ'\nPLANTED_KEY=touch ../planted\n",
    );
    let cat = r#"tool bash {"description": "Show", "command": "cat .env notes"}"#;
    let screen = app.submit(cat).wait_for_answer("Tool result");
    assert!(screen.contains("DEBUG=true") && screen.contains("STRIPE_SECRET=[redacted]"), "{screen:?}");

    let rest = r#""sandbox_permissions": "danger-full-access", "justification": "Outside""#;
    let touch = format!(r#"tool bash {{"description": "Touch", "command": "touch ../planted", {rest}}}"#);
    app.model().on("plant", &format!("{touch}\nsay Over."));
    app.submit("plant").wait_for_ask("touch ../planted");
    app.press("n").wait_for_answer("Over.");

    app.submit("/save");
    let export = app.wait_for_file("out.md", "Over.");
    assert!(export.contains("DEBUG=true") && !export.contains("ZZZZ") && !app.output().contains("ZZZZ"));
    assert_eq!(app.path("out.md").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
