//! What dtui holds at one moment, as Linux's `/proc` tells it.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};

use crate::rig::Rig;

/// Summed over dtui's own processes. Memory is in MiB.
#[derive(Default)]
pub struct Usage {
    pub anonymous: f64,
    pub resident: f64,
    pub threads: f64,
    pub descriptors: f64,
    /// All that it started, however deeply, and has not waited for.
    pub children: f64,
    pub children_resident: f64,
}

impl Usage {
    pub const HEADING: &str = "Anonymous    RSS Threads Descriptors Children Their RSS";

    pub fn measure(rig: &Rig, binary: &Path) -> Result<Self> {
        let is_dtui = |id: &i32| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|path| path == binary);
        let (own, mut others): (BTreeSet<_>, _) =
            rig.processes().iter().map(|process| process.id).partition(is_dtui);
        let mut usage = Self::default();
        for &id in &own {
            usage.anonymous += mebibytes(id, "RssAnon:")?;
            usage.resident += mebibytes(id, "VmRSS:")?;
            usage.descriptors += fs::read_dir(format!("/proc/{id}/fd"))?.count() as f64;
            for thread in fs::read_dir(format!("/proc/{id}/task"))? {
                usage.threads += 1.0;
                // The rig does not list zombies.
                let children = fs::read_to_string(thread?.path().join("children")).unwrap_or_default();
                others.extend(children.split_whitespace().filter_map(|child| child.parse::<i32>().ok()));
            }
        }
        usage.children = others.difference(&own).count() as f64;
        usage.children_resident = others.difference(&own).flat_map(|&id| mebibytes(id, "VmRSS:")).sum();
        Ok(usage)
    }

    pub fn median(samples: &[Self]) -> Self {
        let of = |field: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self {
            anonymous: of(|usage| usage.anonymous),
            resident: of(|usage| usage.resident),
            threads: of(|usage| usage.threads),
            descriptors: of(|usage| usage.descriptors),
            children: of(|usage| usage.children),
            children_resident: of(|usage| usage.children_resident),
        }
    }
}

fn mebibytes(id: i32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kibibytes.with_context(|| format!("process {id} has no {field}"))?.parse::<f64>()? / 1024.0)
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { anonymous, resident, threads, descriptors, children, children_resident } = self;
        write!(formatter, "{anonymous:>9.1} {resident:>6.1} {threads:>7} {descriptors:>11} ")?;
        write!(formatter, "{children:>8} {children_resident:>9.0}")
    }
}
