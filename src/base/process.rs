//! Finding every process that descends from one, whichever group or session it has moved to.

use rustix::process::{Pid, Signal, kill_process};

/// The descendants of a process at one moment.
#[derive(Default)]
pub struct Tree(Vec<u32>);

impl Tree {
    pub fn below(root: u32) -> Self {
        let mut found = children(root);
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            found.extend(children(parent));
            next += 1;
        }
        Self(found)
    }

    pub fn kill(self) {
        for pid in self.0.into_iter().filter_map(|id| Pid::from_raw(id.try_into().ok()?)) {
            // It may have exited since.
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

#[cfg(target_os = "linux")]
fn children(parent: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| numbers(&list)).collect()
}

#[cfg(not(target_os = "linux"))]
fn children(parent: u32) -> Vec<u32> {
    let listed = std::process::Command::new("pgrep").args(["-P", &parent.to_string()]).output();
    listed.map(|output| numbers(&String::from_utf8_lossy(&output.stdout))).unwrap_or_default()
}

fn numbers(list: &str) -> Vec<u32> {
    list.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}
