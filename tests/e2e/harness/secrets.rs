use crate::rig::Rig;

#[test]
fn a_key_that_the_model_repeats_in_pieces_is_masked_while_it_streams() {
    let rig = Rig::new(100, 30).file("~/.dsh/.env", "export OTHER_API_KEY=\"sk-at-home-only\" # paid\n");
    let script = "say It is sk-at[cut]-home[cut]-only [hold] and not sk-at";
    rig.model().on("tell", script).release();
    assert_eq!(rig.run(&["--cli", "tell"]).stdout, "It is [redacted] and not sk-at\n");

    let app = rig.start(&[]);
    app.submit("tell").wait_for("It is [redacted]");
    app.model().release();
    app.wait_for_answer("and not sk-at");
    assert!(!app.output().contains("home"));
}

#[test]
fn secrets_in_urls_and_arguments_are_masked_in_output_that_comes_in_pieces() {
    let config = "return { agents = { dsh = { mcp = { hub = { command = { 'true', '--token', 'XXXX-0123456789-YYYY' } } } } } }";
    let print = "printf 'found XXXX-0123'; until [ -e $1 ]; do sleep 0.05; done; echo \"456789-YYYY $DATABASE_URL\"; exec sleep 600";
    let rig = Rig::new(120, 40).config(config).env("DATABASE_URL", "postgres://ada:hunter@db/books");
    let app = rig.file("print.sh", print).start(&[]);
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

#[test]
fn a_key_in_dshs_home_is_masked_as_dsh_reads_it() {
    let dotenv = "A_API_KEY=first$dollar\nB_API_KEY=\"second$dollar\"\nC_API_KEY=third's-quote # paid\n";
    let rig = Rig::new(80, 24).file("~/.dsh/.env", dotenv);
    let output = rig.run(&["--print", "say first$dollar second$dollar third's-quote"]);
    assert_eq!(output.stdout, "[redacted] [redacted] [redacted]\n");
}
