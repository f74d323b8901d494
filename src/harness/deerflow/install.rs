//! Finding the user's DeerFlow: its interpreter, its project root and its `config.yaml`.

use std::path::{Path, PathBuf};

use crate::base::{Sink, files, system};
use crate::harness::trust::AgentFiles;
use crate::harness::{Launch, Report};
use crate::tr;

const CONFIG: &str = "config.yaml";
const LARGEST_CONFIG: usize = 4 << 20;

#[derive(Debug, PartialEq)]
pub struct Install {
    pub python: PathBuf,
    pub root: PathBuf,
    pub config: PathBuf,
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

impl Install {
    pub fn find(launch: &Launch, report: &Sink<Report>) -> Result<Self, String> {
        let (spec, entry) = (&launch.spec, format!("agents.{}", launch.name));
        let given = |setting: &Option<PathBuf>, name: &str| {
            let path = setting.clone().or_else(|| launch.variable_os(name).map(PathBuf::from))?;
            Some(launch.resolve(&path))
        };
        let on_path = |program: &Path| {
            which::which_in(launch.paths.expand(program), launch.variable_os("PATH"), &launch.cwd)
        };
        let chosen = spec.deerflow().python.as_ref().map(|python| {
            on_path(python).map_err(|_| tr!("%s.python: cannot find %s", entry, python.display()))
        });
        let chosen = chosen.transpose()?;
        // The `deerflow` script is beside the interpreter of its environment.
        let installed = chosen.clone().or_else(|| {
            let script = dunce::canonicalize(on_path("deerflow".as_ref()).ok()?).ok()?;
            Some(script.with_file_name("python").with_extension(std::env::consts::EXE_EXTENSION))
        });

        let config = given(&spec.deerflow().config, "DEER_FLOW_CONFIG_PATH");
        let named = given(&spec.deerflow().root, "DEER_FLOW_PROJECT_ROOT")
            .or_else(|| Some(config.as_ref()?.parent()?.to_owned()));
        let root = match named {
            Some(root) => root,
            None => discover_root(launch, installed.as_deref(), report)?,
        };
        let config = config.unwrap_or_else(|| root.join(CONFIG));
        if !config.is_file() {
            return Err(tr!(
                "%s does not exist. Run `make setup` in DeerFlow's folder, or set %s.config.",
                config.display(),
                entry
            ));
        }
        let own = ["backend/.venv", ".venv"].map(|venv| root.join(venv).join(system::VENV_PYTHON));
        let python =
            chosen.into_iter().chain(own).chain(installed).find(|python| python.is_file()).ok_or_else(
                || {
                    tr!(
                        "Cannot find DeerFlow's Python. Run `make install` in %s, or set %s.python.",
                        root.display(),
                        entry
                    )
                },
            )?;
        Ok(Self { python, root, config })
    }
}

/// The working directory, or the clone that `python` is in. A configuration starts programs, so one
/// that is only there because dtui was started beside it needs the user's trust.
fn discover_root(launch: &Launch, python: Option<&Path>, report: &Sink<Report>) -> Result<PathBuf, String> {
    let here = is_deerflow_config(&launch.cwd.join(CONFIG));
    if here && AgentFiles::trusted(&launch.paths, &launch.cwd).is_some() {
        return Ok(launch.cwd.clone());
    }
    let untrusted = tr!(
        "This folder's config.yaml can start programs, so DeerFlow uses it only once you trust the project: run `dtui trust`."
    );
    // From CLONE/backend/.venv/bin/python, or from CLONE/.venv/bin/python.
    let clones = python.into_iter().flat_map(|python| python.ancestors().skip(3).take(2));
    match clones.filter(|clone| is_deerflow_config(&clone.join(CONFIG))).last() {
        Some(clone) if !is_same(clone, &launch.cwd) => {
            if here {
                report.send(Report::Warning(untrusted));
            }
            Ok(clone.into())
        }
        _ if here => Err(untrusted),
        _ => Err(tr!(
            "Cannot find DeerFlow. Clone https://github.com/bytedance/deer-flow, run `make install` and `make setup` in it, \
             and set agents.%s.root or DEER_FLOW_PROJECT_ROOT to that folder.",
            launch.name
        )),
    }
}

/// Many projects have a `config.yaml`. DeerFlow's cannot do without a `sandbox` section.
fn is_deerflow_config(path: &Path) -> bool {
    files::read_at_most(path, LARGEST_CONFIG)
        .is_ok_and(|text| text.lines().any(|line| line.starts_with("sandbox:")))
}
