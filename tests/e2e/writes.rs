//! Writes that fail half way, as on a full disk.

use std::fs;

use crate::rig::{DTUI, Rig};

/// Runs dtui where no file can grow past 512 bytes, and expects it to fail.
#[track_caller]
fn fail_to_write(rig: &Rig, arguments: &str) {
    let line = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {arguments}");
    let output = rig.command("sh", &["-c", &line, DTUI]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{output:?}");
}

#[test]
fn a_subcommand_that_cannot_write_leaves_no_part_of_a_file_and_keeps_the_old_one() {
    let rig = Rig::new(80, 24);
    for arguments in ["config init", "config eject panels.jobs", "plugin new deep/mine"] {
        fail_to_write(&rig, arguments);
        assert!(!rig.path("~/.config").exists() && !rig.path("deep").exists(), "{arguments}");
    }

    rig.run(&["config", "init"]);
    let types = rig.path("~/.config/dtui/.types/dtui");
    let contents = || {
        let mut files: Vec<_> =
            fs::read_dir(&types).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        files.sort();
        files
    };
    let before = contents();
    fail_to_write(&rig, "config init");
    assert!(contents() == before);
}
