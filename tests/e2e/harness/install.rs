use std::path::PathBuf;
use std::process::Command;

use crate::rig::{Rig, Signal, tools};

const OLD_DSH: &str =
    r#"case "$*" in *--version*) echo 0.1.5-rc.1;; *) echo "no such plugin" >&2; exit 1;; esac"#;

/// A folder that holds the real wheel, so that an install needs no network.
fn wheels() -> PathBuf {
    tools::installed("dsh-wheel", |folder| {
        let mut pip = Command::new(tools::require("python3"));
        tools::succeed(
            pip.args(["-m", "pip", "download", "--no-deps", "deepseek-harness-runtime-bin==0.2.1rc2", "-d"])
                .arg(folder),
        );
    })
}

/// A machine with pip and no dsh.
fn fresh() -> Rig {
    let python = tools::python().to_str().unwrap();
    let rig = Rig::new(80, 24).without_env("DTUI_DSH").only_programs(&["bwrap", "sleep"]);
    let rig = rig.program("python3", &format!(r#"exec {} "$@""#, shell_words::quote(python)));
    rig.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", wheels())
}

#[test]
fn the_first_run_offers_to_install_and_then_answers() {
    let rig = fresh();
    let headless = rig.run(&["--print", "hi"]);
    assert!(headless.code == 1 && headless.stderr.contains("Run `dtui setup`"), "{headless:?}");
    let app = rig.start(&[]);
    app.wait_for("Install it now");
    app.press("enter").wait_for("Installing");
    app.wait_gone("Set up the agent");
    app.model().on("hello", "say Installed and well");
    app.submit("hello").wait_for_answer("Installed and well");
    assert!(app.wait_for_process("--profile dtui").command.contains(".local/share/dtui/runtime/"));
}

#[test]
fn setup_can_be_repeated_after_an_interrupt_and_falls_back_from_uv_to_pip() {
    let stall = r#"for word; do [ "$last" = --target ] && /bin/mkdir -p "$word/half"; last=$word; done; echo "$@"; exec sleep 600"#;
    let rig = fresh().program("uv", stall).program("dsh", OLD_DSH);
    let setup = rig.piped(&["setup"]);
    setup.wait_for("deepseek-harness-runtime-bin==0.2.1rc2");
    setup.signal(Signal::INT);
    assert_eq!(setup.wait_exit().code, 130);
    rig.assert_no_process_left();

    let rig = rig.program("uv", "echo 'no network' >&2; exit 2");
    let failed = rig.clone().env("PIP_FIND_LINKS", "").run(&["setup"]);
    assert!(
        failed.code == 1 && failed.stderr.contains("no network") && failed.stderr.contains("python3:"),
        "{failed:?}"
    );
    for _ in 0..2 {
        let output = rig.run(&["setup"]);
        assert!(output.code == 0 && output.stdout.contains("is installed"), "{output:?}");
    }
    assert_eq!(rig.run(&["--print", "say", "pinned"]).stdout, "pinned\n");
}

#[test]
fn an_unsupported_dsh_is_named_with_both_versions_and_a_supported_one_on_the_path_is_used() {
    let rig = Rig::new(80, 24).program("dsh", OLD_DSH);
    for rig in [rig.clone().without_env("DTUI_DSH"), rig.clone().env("DTUI_DSH", "dsh")] {
        let output = rig.run(&["--print", "hi"]);
        assert!(
            output.code == 1 && output.stderr.contains("is dsh 0.1.5-rc.1, and this dtui needs dsh 0.2.1rc2"),
            "{output:?}"
        );
    }
    let real = format!(r#"exec {} "$@""#, shell_words::quote(tools::dsh().to_str().unwrap()));
    assert_eq!(
        rig.program("dsh", &real).without_env("DTUI_DSH").run(&["--print", "say", "found"]).stdout,
        "found\n"
    );
}

#[test]
fn a_missing_sandbox_is_named_before_any_command_is_refused() {
    let app = Rig::new(100, 24).only_programs(&[]).start(&[]);
    app.wait_for("Install bubblewrap");
    assert!(app.model().requests().is_empty());
}
