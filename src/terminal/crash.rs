//! What a panic leaves behind: a report that is safe to share.

use std::backtrace::Backtrace;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use crate::base::files::write_private;
use crate::base::paths::Paths;

const PANIC_STATUS: u8 = 101;

static NOTICE: OnceLock<String> = OnceLock::new();

/// Gives the exit status of `run`. If any thread has panicked by its end, tells the user where the report is.
pub fn reporting_panics(run: impl FnOnce() -> u8) -> u8 {
    watch();
    let status = catch_unwind(AssertUnwindSafe(run)).unwrap_or(PANIC_STATUS);
    let Some(notice) = NOTICE.get() else { return status };
    // The terminal may be gone.
    drop(writeln!(std::io::stderr(), "{notice}"));
    PANIC_STATUS
}

/// A panic prints nothing over the screen. On the main thread it unwinds, which gives the terminal back; on any
/// other it asks the app to end as a signal would.
fn watch() {
    std::panic::set_hook(Box::new(|panic| {
        let thread = std::thread::current();
        let thread = thread.name().unwrap_or("unnamed");
        NOTICE.get_or_init(|| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            // A message formatted at run time may quote a prompt or a key.
            let message = panic.payload().downcast_ref::<&'static str>().unwrap_or(&"(left out for privacy)");
            let report = format!(
                "dtui {} on {} {}\nthread: {thread}\nplace: {place}\nmessage: {message}\n\n{}",
                env!("CARGO_PKG_VERSION"),
                std::env::consts::OS,
                std::env::consts::ARCH,
                Backtrace::force_capture(),
            );
            match save(&report) {
                Ok(path) => format!("dtui crashed at {place}. The report is in {}", path.display()),
                Err(_) => format!("dtui crashed.\n{report}"),
            }
        });
        if thread != "main" {
            crate::base::system::ask_self_to_stop();
        }
    }));
}

fn save(report: &str) -> anyhow::Result<PathBuf> {
    let seconds = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let path = Paths::discover()?.state.join(format!("crash-{seconds}.txt"));
    write_private(&path, report.as_bytes())?;
    Ok(path)
}
