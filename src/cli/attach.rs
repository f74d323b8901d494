//! `dtui list`, `dtui attach` and `dtui kill`.

use std::io::Write;

use super::output::warn;
use crate::base::paths::Paths;
use crate::render::{sanitize, width};
use crate::terminal::attach::{self, Running};

#[derive(Debug, clap::Subcommand)]
pub enum AttachCommand {
    /// Show the sessions that are running
    List,
    /// Bring a running session to this terminal
    Attach {
        /// As `dtui list` shows it; not needed if only one is detached
        name: Option<String>,
        /// Take it from the terminal that has it now
        #[arg(long)]
        takeover: bool,
    },
    /// End a running session, as quitting it would
    Kill {
        /// As `dtui list` shows it
        name: String,
    },
}

impl AttachCommand {
    pub fn run(self) -> anyhow::Result<u8> {
        let paths = Paths::discover()?;
        match self {
            Self::Attach { name, takeover } => return attach::attach(&paths, name.as_deref(), takeover),
            Self::Kill { name } => attach::kill(&paths, &name)?,
            Self::List => match attach::list(&paths)? {
                running if running.is_empty() => warn("no session is running"),
                running => std::io::stdout().write_all(table(running).as_bytes())?,
            },
        }
        Ok(0)
    }
}

fn table(running: Vec<Running>) -> String {
    let row = |Running { name, attached, activity }| {
        let terminal = if attached { "attached" } else { "detached" }.to_owned();
        [name, terminal, activity.state, activity.folder, activity.title]
            .map(|cell| sanitize(&cell).replace(['\n', '\t'], " "))
    };
    let heading = ["NAME", "TERMINAL", "STATE", "FOLDER", "TITLE"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(running.into_iter().map(row)).collect();
    let widest = |column: usize| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0);
    let line = |row: &[String; 5]| {
        let padded =
            |(column, cell): (usize, &String)| cell.clone() + &" ".repeat(widest(column) + 2 - width(cell));
        row.iter().enumerate().map(padded).collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
