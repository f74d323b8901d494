//! Finding every process that descends from one, whichever group or session it has moved to.

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

/// The descendants of a process at one moment.
#[derive(Clone, Default)]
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

    /// The processes that were started with `name=value` in their environment. Finds none without `/proc`.
    pub fn marked(name: &str, value: &str) -> Self {
        let entry = format!("{name}={value}");
        let is_marked = |id: &u32| {
            let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|found| found == entry.as_bytes())
        };
        let listed = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        Self(
            listed.filter_map(|folder| folder.file_name().to_str()?.parse().ok()).filter(is_marked).collect(),
        )
    }

    pub fn with(self, id: u32) -> Self {
        self.and(Self(vec![id]))
    }

    pub fn without(mut self, id: Option<u32>) -> Self {
        self.0.retain(|&kept| Some(kept) != id);
        self
    }

    pub fn and(mut self, others: Self) -> Self {
        self.0.extend(others.0);
        self.0.sort_unstable();
        self.0.dedup();
        self
    }

    /// Those that still exist.
    pub fn surviving(mut self) -> Self {
        self.0.retain(|&id| pid(id).is_some_and(|pid| test_kill_process(pid).is_ok()));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn signal(&self, signal: Signal) {
        for pid in self.0.iter().copied().filter_map(pid) {
            // It may have exited since.
            let _ = kill_process(pid, signal);
        }
    }

    pub fn kill(self) {
        self.signal(Signal::KILL);
    }
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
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
