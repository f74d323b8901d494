//! The build script.

mod link;
mod lua;

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    let output = PathBuf::from(std::env::var("OUT_DIR")?);
    lua::embed(&output)?;
    link::size_stack();
    Ok(link::lay_out(&output)?)
}
