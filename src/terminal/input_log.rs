//! `DSH_TUI_INPUT_LOG`: a record of what the terminal sent, for finding out why a key does not work.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use crate::base::system;

pub struct InputLog {
    file: File,
    started: Instant,
}

impl InputLog {
    pub fn from_environment() -> io::Result<Option<Self>> {
        let Some(path) = std::env::var_os("DSH_TUI_INPUT_LOG").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = Path::new(&path);
        let explain = |error: io::Error| {
            io::Error::new(
                error.kind(),
                format!("DSH_TUI_INPUT_LOG: cannot write {}: {error}", path.display()),
            )
        };
        Self::open(path).map(Some).map_err(explain)
    }

    fn open(path: &Path) -> io::Result<Self> {
        let file = system::private_files().create(true).append(true).open(path)?;
        if file.metadata()?.is_file() {
            system::make_private(&file)?;
        }
        Ok(Self { file, started: Instant::now() })
    }

    /// One line for one read: the seconds since launch, and the bytes.
    pub fn record(&mut self, bytes: &[u8]) {
        let line = format!("{:.3} {}\n", self.started.elapsed().as_secs_f64(), bytes.escape_ascii());
        // A full disk must not stop the keyboard.
        let _ = self.file.write_all(line.as_bytes());
    }
}
