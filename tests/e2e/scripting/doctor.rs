use std::path::{Path, PathBuf};

use crate::rig::{Rig, tools};

fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries =
        ignore::WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Path::cmp).build();
    // dsh's executable unpacks its addons there, whoever runs it.
    let kept = entries.flatten().filter(|entry| !entry.path().starts_with(folder.join(".cache")));
    kept.map(|entry| (entry.path().to_owned(), std::fs::read(entry.path()).unwrap_or_default())).collect()
}

#[test]
fn a_working_setup_passes_with_warnings_and_is_left_as_it_was() {
    let rig = Rig::new(200, 40)
        .env("DEEPSEEK_API_KEY", "sk-very-secret")
        .config("return { agents = { dsh = { mcp = { mute = { command = { 'true' } } } } } }")
        .file("~/.dsh/profiles/dtui/cordis.patch.yml", "- insert: [{id: mine, name: ./mine.mjs}]")
        .file(
            "~/.dsh/profiles/dtui/mine.mjs",
            "throw new Error('no luck with ' + process.env.DEEPSEEK_API_KEY)",
        );
    let before = files(&rig.home());
    let app = rig.start(&["--doctor"]);
    assert_eq!(app.wait_exit(), 0, "{}", app.screen());
    insta::assert_snapshot!(
        rig.mask(&app.screen().to_string().replace(tools::dsh().to_str().unwrap(), "DSH")).trim_end()
    );
    assert!(
        files(&rig.home()) == before,
        "{:?}",
        files(&rig.home()).iter().map(|file| &file.0).collect::<Vec<_>>()
    );
    assert!(rig.model().requests().is_empty());
    rig.assert_no_process_left();
}

#[test]
fn each_failure_has_a_remedy_and_exits_with_1() {
    let bare = Rig::new(80, 24).without_env("DEEPSEEK_API_KEY").only_programs(&[]);
    let misplaced = Rig::new(80, 24)
        .file("file", "")
        .config("return { agents = { dsh = { persistence_root = 'file/sessions' } } }");
    let hung = Rig::new(80, 24).program("dsh", "exec sleep 600").env("DTUI_DSH", "dsh");
    for (rig, findings) in [
        (misplaced, &["FAIL harness", "sessionPersistence", "not a directory"][..]),
        (bare, &["FAIL credentials DEEPSEEK_API_KEY is not set", "FAIL sandbox", "Install bubblewrap"][..]),
        (
            hung.config("return { agents = { dsh = { timeout = 1 } } }"),
            &["FAIL harness     dsh was not ready after 1 s"],
        ),
        (
            Rig::new(80, 24).without_env("DTUI_DSH").only_programs(&[]),
            &["not installed", "To fix: run `dtui setup`"],
        ),
        (Rig::new(80, 24).config("return {"), &["FAIL config"]),
    ] {
        let output = rig.run(&["--doctor"]);
        assert!(
            output.code == 1 && findings.iter().all(|finding| output.stdout.contains(finding)),
            "{output:?}"
        );
        let troubles =
            output.stdout.lines().filter(|line| line.starts_with("FAIL") || line.starts_with("warn"));
        assert_eq!(troubles.count(), output.stdout.matches("To fix:").count());
        rig.assert_no_process_left();
    }
}

#[test]
fn settings_that_let_dsh_start_but_fail_every_turn_are_named() {
    let settings = "tool_order = { 'bash', 'bsah', '<unlisted-tools>' }, persona = 'In {{cwd}} as {{name}}'";
    let rig = Rig::new(80, 24).config(&format!("return {{ agents = {{ dsh = {{ {settings} }} }} }}"));
    let output = rig.env("DEEPSEEK_BASE_URL", "not a URL").run(&["--doctor"]);
    let unknown: Vec<_> =
        output.stdout.lines().filter_map(|line| Some(line.split_once("there is no ")?.1)).collect();
    assert_eq!(unknown, ["tool \"bsah\"", "variable \"name\""], "{output:?}");
    assert!(output.stdout.contains("no provider has loaded"), "{output:?}");
}
