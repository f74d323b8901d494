//! Panics: containing those that need not end dtui, and leaving a report that is safe to share.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::base::files::write_private;
use crate::base::paths::Paths;

const PANIC_STATUS: u8 = 101;
/// How many contained panics get a report of their own in one run.
const MOST_REPORTS: usize = 10;

/// What to print on the way out, once a panic was not contained.
static EXIT_MESSAGE: OnceLock<String> = OnceLock::new();
/// The source location and the report's location of each contained panic.
static REPORTED: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

thread_local! {
    static IS_CONTAINING: Cell<bool> = const { Cell::new(false) };
    /// Carries the report from the panic hook to [`contain`].
    static CAUGHT: RefCell<Report> = RefCell::default();
}

/// A panic that was contained.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The path of the crash report, or why it could not be written.
    pub location: String,
    /// False if the report was there already. Reacting only to new ones keeps a repeating panic from spinning.
    pub is_new: bool,
}

/// Runs `work`. A panic in it ends nothing else, and the caller must discard what `work` left half changed.
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T, Report> {
    let was_containing = IS_CONTAINING.replace(true);
    let result = catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINING.set(was_containing);
    result.map_err(|_| CAUGHT.take())
}

/// Gives the exit status of `run`. If a panic on any thread has ended it, tells the user where the report is.
pub fn reporting_panics(run: impl FnOnce() -> u8) -> u8 {
    std::panic::set_hook(Box::new(on_panic));
    let status = catch_unwind(AssertUnwindSafe(run)).unwrap_or(PANIC_STATUS);
    let Some(message) = EXIT_MESSAGE.get() else { return status };
    // The terminal may be gone.
    drop(writeln!(std::io::stderr(), "{message}"));
    PANIC_STATUS
}

/// Prints nothing over the screen. A panic that is not contained unwinds the main thread, which restores the
/// terminal; on any other thread it asks the app to end as a signal would.
fn on_panic(panic: &PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    if IS_CONTAINING.get() {
        CAUGHT.set(report_once(panic, place));
        return;
    }
    EXIT_MESSAGE.get_or_init(|| {
        let text = describe(panic, &place);
        match save(&text) {
            Ok(path) => format!("dtui crashed at {place}. The report is in {}", path.display()),
            Err(_) => format!("dtui crashed.\n{text}"),
        }
    });
    if std::thread::current().name() != Some("main") {
        crate::base::system::ask_self_to_stop();
    }
}

/// Writes one report for each place in the source. Past the limit, the last report stands for the rest.
fn report_once(panic: &PanicHookInfo, place: String) -> Report {
    let mut reported = REPORTED.lock();
    let earlier = reported.iter().find(|(known, _)| *known == place).or(reported.get(MOST_REPORTS - 1));
    if let Some((_, location)) = earlier {
        return Report { location: location.clone(), is_new: false };
    }
    let location = match save(&describe(panic, &place)) {
        Ok(path) => path.display().to_string(),
        Err(error) => format!("{place} (not saved: {error})"),
    };
    reported.push((place, location.clone()));
    Report { location, is_new: true }
}

fn describe(panic: &PanicHookInfo, place: &str) -> String {
    // A message formatted at run time may quote a prompt or a key.
    let message = panic.payload().downcast_ref::<&'static str>().unwrap_or(&"(left out for privacy)");
    format!(
        "dtui {} on {} {}\nthread: {}\nplace: {place}\nmessage: {message}\n\n{}",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        std::env::consts::ARCH,
        std::thread::current().name().unwrap_or("unnamed"),
        Backtrace::force_capture(),
    )
}

fn save(text: &str) -> anyhow::Result<PathBuf> {
    let microseconds = SystemTime::UNIX_EPOCH.elapsed()?.as_micros();
    let path = Paths::discover()?.state.join(format!("crash-{microseconds}.txt"));
    write_private(&path, text.as_bytes())?;
    Ok(path)
}
