use crate::rig::{Rig, tools};

#[test]
fn bad_usage_exits_with_2_and_says_why() {
    let rig = Rig::new(80, 24);
    for (args, said) in [
        (&["sum", "--print", "it"][..], "both sides of --print"),
        (&["--print", "--json", "hi"], "cannot be used with"),
        (&["--output-format", "json"], "needs --print"),
        (&["--print", "--output-format", "yaml", "hi"], "stream-json"),
        (&["--print", "hi", "--resume", "a", "--model", "b/c"], "cannot be used with"),
        (&["--print", "hi", "--patch", "nope.yml"], "no file nope.yml"),
        (&["--print"], "there is no message"),
        (&[], "dtui --print"),
    ] {
        let output = rig.run(&[&["--agent", "demo"], args].concat());
        assert_eq!((output.code, &*output.stdout), (2, ""), "{args:?}");
        assert!(output.stderr.contains(said), "{output:?}");
    }
    let huge = rig.run_with_input(&["--agent", "demo", "--print"], vec![b'x'; 17 << 20]);
    assert!(huge.code == 2 && huge.stderr.contains("larger than 16 MiB"), "{huge:?}");
}

#[test]
fn a_broken_config_stops_a_headless_run_before_anything_is_sent() {
    let rig = Rig::new(80, 24).config("return { agent = 'dhs' }");
    for mode in ["--print", "--cli"] {
        let output = rig.run(&[mode, "hi"]);
        assert!(output.code == 1 && output.stderr.contains("init.lua"), "{output:?}");
    }
    assert!(rig.model().requests().is_empty());
}

#[test]
fn chat_and_tui_open_the_full_screen_where_a_dumb_terminal_would_get_lines() {
    let rig = Rig::new(80, 24).env("TERM", "dumb");
    for args in [&["chat", "--agent", "demo", "hello"][..], &["--agent", "demo", "--tui", "hello"]] {
        let app = rig.start(args);
        app.wait_for_answer("Echo: hello");
        app.quit();
    }
    let app = rig.demo();
    app.wait_for("ready.");
    app.submit("hello").wait_for("Echo: hello");
    app.press("ctrl-d");
    assert_eq!(app.wait_exit(), 0);
    assert!(!app.output().contains('\x1b'), "{:?}", app.output());
}

#[test]
fn completions_and_the_man_page_know_every_flag_of_the_help() {
    let rig = Rig::new(80, 24);
    let run = |args: &[&str]| rig.run(&[&["--agent", "demo"], args].concat()).stdout;
    let help = run(&["--help"]);
    let flags: Vec<_> = help.split([' ', ',', '\n']).filter_map(|word| word.strip_prefix("--")).collect();
    assert!(flags.contains(&"output-format"));
    for args in [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["man"]] {
        let text = run(args).replace("\\-", "-");
        assert!(flags.iter().all(|flag| text.contains(flag)), "{args:?}");
    }
    let complete = r#"source <(dtui completions bash); COMP_WORDS=(dtui --out); COMP_CWORD=1; _dtui dtui --out dtui; echo "$COMPREPLY""#;
    assert_eq!(tools::succeed(&mut rig.command("bash", &["-c", complete])), "--output-format\n");
}
