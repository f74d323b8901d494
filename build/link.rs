//! Instructs the linker. It lays a Linux release out so that it starts with few page faults.
//!
//! The kernel maps code in blocks of 64 KiB or more. Scattered, the quarter of dtui's code that a session runs
//! would bring in most of the rest. A name that `scripts/hot_code.py` listed and that has since gone does no harm.

use std::path::Path;
use std::{env, fs, io};

const HOT_CODE: &str = include_str!("hot_code.txt");

/// The limits on nesting count on the 8 MiB that Linux and macOS give the main thread. Windows gives 1 MiB.
pub fn size_stack() {
    match env::var("TARGET").unwrap_or_default() {
        target if target.ends_with("windows-msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        target if target.contains("windows") => println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608"),
        _ => {}
    }
}

pub fn lay_out(output: &Path) -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    // Whoever chooses the linker or its flags keeps the say: mold and gold cannot read this script.
    let links_as_usual =
        setting("RUSTC_LINKER").is_empty() && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") != "release" || !setting("TARGET").ends_with("linux-gnu") || !links_as_usual {
        return Ok(());
    }
    let rules: String =
        HOT_CODE.lines().map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = output.join("hot_code.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{\n{rules}}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    // At a fixed address, there are not 24,000 pointers to patch at each launch.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder inside, there is one shared library fewer to load.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    Ok(())
}
