//! Where dsh keeps its files, and the credentials among them.

use std::path::PathBuf;

use crate::base::files;
use crate::harness::Launch;
use crate::harness::child::Secrets;

const CREDENTIAL_BYTES: u64 = 1 << 20;

/// dsh's own folder, shared with `dsh web`.
pub fn folder(launch: &Launch) -> PathBuf {
    launch.resolve(launch.variable_os("DSH_HOME").unwrap_or("~/.dsh".into()).as_ref())
}

/// Where sessions are stored, unless an overlay moves them.
pub fn sessions_folder(launch: &Launch) -> PathBuf {
    let chosen = launch.spec.dsh().persistence_root.as_ref();
    chosen.map_or_else(|| folder(launch).join("sessions"), |root| launch.resolve(root))
}

/// Every credential that dsh can reach, and among them the keys and tokens, which are masked in the
/// conversation itself.
pub fn credentials(launch: &Launch) -> (Secrets, Secrets) {
    let (all, keys) = (Secrets::of(&launch.spec), Secrets::keys_of(&launch.spec));
    // History is painted before dsh can be asked. Both files hold a credential to a line.
    // Unlike a project's `.env`, this one is read by dsh's Node, which expands no `$` and allows a lone quote.
    for (file, separator, comment) in [(".credentials.yaml", ':', " #"), (".env", '=', "#")] {
        let text = files::read_start(&folder(launch).join(file), CREDENTIAL_BYTES).unwrap_or_default();
        for (name, value) in text.lines().filter_map(|line| line.split_once(separator)) {
            let (name, value) = (name.split_whitespace().last().unwrap_or_default(), value.trim());
            let quoted =
                ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.split_once(quote));
            let value = quoted.or(value.split_once(comment)).map_or(value, |(value, _)| value);
            all.add_named(name, value);
            keys.add_named(name, value);
        }
    }
    (all, keys)
}
