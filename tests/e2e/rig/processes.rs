//! Finds what a rig started, even after it has changed its parent, group or session.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Debug)]
pub struct Process {
    pub id: i32,
    /// Its arguments, joined by spaces.
    pub command: String,
}

impl Process {
    pub fn signal(&self, signal: Signal) {
        // It may have ended since it was listed.
        kill_process(Pid::from_raw(self.id).unwrap(), signal).ok();
    }
}

/// The processes whose home or working folder is inside `root`. A zombie has neither.
pub fn list(root: &Path) -> Vec<Process> {
    let home = format!("HOME={}/", root.display());
    let describe = |folder: &Path| {
        let id = folder.file_name()?.to_str()?.parse().ok()?;
        let environment = fs::read(folder.join("environ")).ok()?;
        let ours = environment.split(|&byte| byte == 0).any(|entry| entry.starts_with(home.as_bytes()))
            || fs::read_link(folder.join("cwd")).is_ok_and(|cwd| cwd.starts_with(root));
        let command = ours.then(|| fs::read(folder.join("cmdline")).ok())??;
        Some(Process { id, command: String::from_utf8_lossy(&command).replace('\0', " ").trim_end().into() })
    };
    let entries = fs::read_dir("/proc").expect("the end-to-end tests need Linux's /proc");
    entries.flatten().filter_map(|entry| describe(&entry.path())).collect()
}

pub fn end_all(root: &Path) {
    super::poll(|| {
        let left = list(root);
        left.iter().for_each(|process| process.signal(Signal::KILL));
        left.is_empty().then_some(())
    });
}
