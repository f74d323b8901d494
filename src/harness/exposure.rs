//! Which of the user's Lua an agent could have written. That runs only once the user has trusted it.
//!
//! Before an agent works in a folder, a ledger in the state folder notes the folder, and the digest of each file of
//! the config that is in it or behind a link in it. When the agent has gone, those that differ are held. If dtui is
//! killed first, the next one does that. A file that no workspace reaches is the user's own, and is never held.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::paths::Paths;
use crate::base::{files, system};
use crate::tr;

const VERSION: u32 = 1;
/// How many names are looked at under one root. The folders that are left over count as changed.
const MOST_ENTRIES: usize = 20_000;
/// No larger file is ever loaded.
const LARGEST_FILE: u64 = 4 << 20;
/// It grants plugins their rights, so it is guarded like Lua.
pub const LOCKFILE: &str = "plugins.lock.json";
/// The folder of the prompt files, which speak for the user and so are guarded like Lua.
pub const PROMPTS: &str = "prompts";

/// The digests of files, by their real paths.
pub type Digests = BTreeMap<PathBuf, String>;

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// The config folders and plugin folders that have been used.
    roots: BTreeSet<PathBuf>,
    /// The folders that agents work in, each by the name of a file that its dtui keeps locked.
    workspaces: BTreeMap<String, PathBuf>,
    /// What files held before an agent could write them, or when the user last trusted them.
    trusted: Digests,
    /// What changed while an agent could write it.
    held: BTreeSet<PathBuf>,
}

/// The workspaces of one agent. Drop it when the agent's processes have gone.
pub struct Exposure {
    paths: Paths,
    locks: Mutex<BTreeMap<PathBuf, (String, File)>>,
}

impl Exposure {
    pub fn new(paths: Paths) -> Self {
        Self { paths, locks: Mutex::default() }
    }

    /// Call it before the agent can write in `folder`. It fails only if the config is in there and cannot be guarded.
    pub fn add(&self, folder: &Path) -> anyhow::Result<()> {
        let (Some(Place { real: folder, .. }), paths) = (Place::of(folder), &self.paths) else {
            return Ok(());
        };
        let mut locks = self.locks.lock();
        if locks.contains_key(&folder) {
            return Ok(());
        }
        // Git's runtime cannot start on the thread of an agent's. Without the note, every hook is asked about.
        std::thread::scope(|scope| drop(scope.spawn(|| super::git_hooks::note_workspace(paths, &folder))));
        let name = uuid::Uuid::new_v4().to_string();
        let noted = lock(paths, &name).and_then(|lock| {
            update(paths, &[], |ledger| ledger.open(&name, &folder))?;
            locks.insert(folder.clone(), (name.clone(), lock));
            Ok(())
        });
        let Err(error) = noted else { return Ok(()) };
        drop(fs::remove_file(lock_path(paths, &name)));
        let mut ledger = load(paths);
        ledger.add_usual_roots(paths);
        let mut nearest =
            ledger.roots.iter().filter_map(|root| root.ancestors().find_map(Place::of)).chain(ledger.files());
        match nearest.any(|place| place.is_in(&folder)) {
            true => Err(error
                .context(tr!("The agent could change your config here, and dtui cannot keep track of that"))),
            false => Ok(()),
        }
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        let names: Vec<_> =
            std::mem::take(self.locks.get_mut()).into_values().map(|(name, _)| name).collect();
        if !names.is_empty() {
            // If this fails, the next dtui finds the locks free.
            drop(update(&self.paths, &names, |_| ()));
        }
    }
}

/// Has the files in the folder of a plugin compared too, even if it does not exist yet.
pub fn add_plugin(paths: &Paths, folder: &Path) {
    let folder = storable(folder);
    if !folder.starts_with(paths.data.join("plugins")) && !load(paths).roots.contains(&folder) {
        // Where this cannot be written, neither can a workspace, and [`Exposure::add`] says so.
        drop(update(paths, &[], |ledger| _ = ledger.roots.insert(folder)));
    }
}

/// Whether `content`, which was just read from `path`, may run.
pub fn may_run(paths: &Paths, path: &Path, content: &[u8]) -> bool {
    let mut ledger = load(paths);
    if ledger.workspaces.keys().any(|name| is_free(paths, name)) {
        // Without this update, the workspaces that have ended still guard what is in them.
        drop(update(paths, &[], |_| ()));
        ledger = load(paths);
    }
    Place::of(path).is_some_and(|place| {
        !ledger.guards(&place) || ledger.trusted.get(&place.real) == Some(&digest(content))
    })
}

/// The files that wait to be trusted, as they are now.
pub fn changes(paths: &Paths) -> Digests {
    let ledger = load(paths);
    let guarded = ledger.files().into_iter().filter(|place| ledger.guards(place));
    let now = guarded.map(|place| (place.real.clone(), place.digest()));
    now.filter(|(path, digest)| ledger.trusted.get(path) != Some(digest)).collect()
}

/// Lets those files run while they are as [`changes`] found them.
pub fn trust(paths: &Paths, files: Digests) -> anyhow::Result<()> {
    update(paths, &[], |ledger| {
        // A file that has changed since the user saw it stays untrusted.
        let same =
            |path: &PathBuf| Place::of(path).is_some_and(|place| files.get(path) == Some(&place.digest()));
        ledger.held.retain(|path| !same(path));
        ledger.trusted.extend(files);
    })
}

/// Whether whoever can write in `folder` decides what `path` holds.
pub fn reaches(folder: &Path, path: &Path) -> bool {
    Place::of(folder).zip(Place::of(path)).is_some_and(|(folder, place)| place.is_in(&folder.real))
}

/// The file that changes when trust is given.
pub fn ledger_path(paths: &Paths) -> PathBuf {
    paths.state.join("trust").join("config.json")
}

impl Ledger {
    fn guards(&self, place: &Place) -> bool {
        self.workspaces.values().chain(&self.held).any(|folder| place.is_in(folder))
    }

    fn add_usual_roots(&mut self, paths: &Paths) {
        // With `--config`, the usual folder is still there for the next launch.
        let usual = Paths::discover().ok().filter(|usual| usual.home == paths.home).map(|usual| usual.config);
        let roots = usual.into_iter().chain([paths.config.clone(), paths.data.join("plugins")]);
        self.roots.extend(roots.map(|root| storable(&root)));
    }

    fn open(&mut self, name: &str, folder: &Path) {
        for place in self.files() {
            if place.is_in(folder) && !self.guards(&place) && place.real.is_file() {
                self.trusted.insert(place.real.clone(), place.digest());
            }
        }
        self.workspaces.insert(name.to_owned(), folder.to_owned());
    }

    fn close(&mut self, name: &str) {
        let Some(folder) = self.workspaces.remove(name) else { return };
        for place in self.files().into_iter().filter(|place| place.is_in(&folder)) {
            if !place.real.is_file() || self.trusted.get(&place.real) != Some(&place.digest()) {
                self.held.insert(place.real);
            }
        }
    }

    /// Forgets what guards nothing any more.
    fn prune(&mut self) {
        let is_changed =
            |place: Place| place.real.is_dir() || self.trusted.get(&place.real) != Some(&place.digest());
        self.held.retain(|path| Place::of(path).is_some_and(is_changed));
        if self.workspaces.is_empty() {
            self.roots.retain(|root| root.parent().is_some_and(Path::exists));
            self.trusted.retain(|path, _| self.held.iter().any(|held| path.starts_with(held)));
        }
    }

    /// Each file that a load could read, whether or not one has.
    fn files(&self) -> Vec<Place> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for root in &self.roots {
            let (mut folders, mut count) = (VecDeque::from([root.clone()]), 0);
            while let Some(folder) = folders.pop_front() {
                // A link may lead from the prompts to a folder that has been searched only for Lua.
                let has_prompts = folder.starts_with(root.join(PROMPTS));
                let Some(place) =
                    Place::of(&folder).filter(|place| seen.insert((place.real.clone(), has_prompts)))
                else {
                    continue;
                };
                let room = MOST_ENTRIES.saturating_sub(count);
                let entries: Vec<_> =
                    fs::read_dir(&folder).into_iter().flatten().flatten().take(room).collect();
                count += entries.len();
                // A folder that cannot be listed now may become readable later, so it is tracked whole.
                if count >= MOST_ENTRIES || (folder.is_dir() && fs::read_dir(&folder).is_err()) {
                    found.push(place);
                }
                for entry in entries {
                    let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                    let is_prompt = has_prompts && name.to_ascii_lowercase().ends_with(".md");
                    if name.ends_with(".lua") || name == LOCKFILE || is_prompt {
                        found.extend(Place::of(&path));
                    } else if !name.contains('.') && path.is_dir() {
                        // `require` reads a dot as a slash, so it cannot reach any other folder.
                        folders.push_back(path);
                    }
                }
            }
        }
        found
    }
}

/// Something that exists: where it really is, and where each link is that leads to it.
struct Place {
    real: PathBuf,
    links: Vec<PathBuf>,
}

impl Place {
    fn of(path: &Path) -> Option<Self> {
        let real = storable(&dunce::canonicalize(path).ok()?);
        let mut links = Vec::new();
        for link in std::path::absolute(path).ok()?.ancestors().filter(|step| step.is_symlink()) {
            let folder = dunce::canonicalize(link.parent()?).ok()?;
            links.push(storable(&folder.join(link.file_name()?)));
            links.extend(Self::of(&folder.join(link.read_link().ok()?))?.links);
        }
        Some(Self { real, links })
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.links.iter().chain([&self.real]).any(|step| step.starts_with(folder))
    }

    /// Empty for what cannot be loaded.
    fn digest(&self) -> String {
        files::read_bytes(&self.real, LARGEST_FILE as usize)
            .map(|content| digest(&content))
            .unwrap_or_default()
    }
}

fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// `path` as JSON can hold it.
pub(super) fn storable(path: &Path) -> PathBuf {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned().into()
}

fn load(paths: &Paths) -> Ledger {
    // Whoever can damage the ledger can also forge it, so there is nothing to gain by refusing all Lua.
    files::load(&ledger_path(paths), VERSION).ok().flatten().unwrap_or_default()
}

/// Edits the ledger, and closes the workspaces that are `ended` or whose dtui is gone.
fn update(paths: &Paths, ended: &[String], edit: impl FnOnce(&mut Ledger)) -> anyhow::Result<()> {
    files::update(&ledger_path(paths), VERSION, |ledger: &mut Ledger| {
        ledger.add_usual_roots(paths);
        for name in ledger.workspaces.keys().cloned().collect::<Vec<_>>() {
            if ended.contains(&name) || is_free(paths, &name) {
                ledger.close(&name);
                drop(fs::remove_file(lock_path(paths, &name)));
            }
        }
        edit(ledger);
        ledger.prune();
    })
}

fn lock_path(paths: &Paths, name: &str) -> PathBuf {
    let name = uuid::Uuid::try_parse(name).unwrap_or_default();
    paths.state.join("trust").join(format!("{name}.lock"))
}

fn lock(paths: &Paths, name: &str) -> anyhow::Result<File> {
    let path = lock_path(paths, name);
    let file = files::create_private_folder(&paths.state.join("trust"))
        .and_then(|()| files::open_private_log(&path));
    let file = file.with_context(|| tr!("cannot write %s", path.display()))?;
    // Where nothing can be locked, nobody finds this free, which is the safe side.
    drop(system::claim(&file));
    Ok(file)
}

fn is_free(paths: &Paths, name: &str) -> bool {
    match File::open(lock_path(paths, name)) {
        Ok(file) => system::claim(&file).is_ok(),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}
