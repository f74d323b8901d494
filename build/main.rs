//! The build script.

mod lua;

use std::env;
use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    set_stack_size(&env::var("TARGET")?);
    lua::embed(&PathBuf::from(env::var("OUT_DIR")?))
}

/// The limits on nesting count on the 8 MiB that Linux and macOS give the main thread. Windows gives 1 MiB.
fn set_stack_size(target: &str) {
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    } else if target.contains("windows") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    }
}
