//! Lua that an agent could have written.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::exposure::{self, Exposure};

impl Home {
    fn agent_in(&self, folder: &str) -> Exposure {
        let exposure = Exposure::new(self.options().paths);
        exposure.add(&self.path(folder)).unwrap();
        exposure
    }

    /// Lua that leaves `~/ran` behind.
    fn payload(&self) -> String {
        format!("assert(io.open({:?}, 'w')):close() return {{ mouse = false }}", self.path("~/ran"))
    }

    fn payload_runs(&self) -> bool {
        drop(load(self.options()));
        std::fs::remove_file(self.path("~/ran")).is_ok()
    }

    fn trust_changes(&self) {
        let paths = self.options().paths;
        exposure::trust(&paths, exposure::changes(&paths)).unwrap();
    }
}

#[test]
fn what_changes_under_an_agent_waits_for_trust_now_and_after_the_agent_has_gone() {
    let places = [
        ("~", "init.lua"),
        ("~", "lua/mine.lua"),
        ("~", "lua/panels/jobs.lua"),
        ("~/work", "~/work/mine.lua"),
    ];
    for (workspace, file) in places {
        let home = Home::with(&[("init.lua", "return require 'mine'"), ("~/work/mine.lua", "return {}")]);
        symlink(home.path("~/work/mine.lua"), home.path("mine.lua")).unwrap();
        let agent = home.agent_in(workspace);
        assert!(load(home.options()).is_ok(), "{file}");
        home.save(file, &home.payload());
        assert!(!home.payload_runs(), "{file}");
        drop(agent);
        assert!(!home.payload_runs(), "{file}");
        drop(home.agent_in(workspace));
        assert!(!home.payload_runs(), "{file}");
        assert_eq!(exposure::changes(&home.options().paths).len(), 1, "{file}");
        home.trust_changes();
        assert!(home.payload_runs(), "{file}");
    }
}

#[test]
fn an_agent_cannot_start_a_config_or_lead_a_link_out_of_its_workspace() {
    let home = Home::with(&[]);
    let agent = home.agent_in("~");
    home.save("init.lua", &home.payload());
    drop(agent);
    assert!(!home.payload_runs());

    let home = Home::with(&[("~/work/dtui/init.lua", "return {}"), ("~/.config/other", "")]);
    symlink(home.path("~/work/dtui"), home.options().paths.config).unwrap();
    let agent = home.agent_in("~/work");
    home.save("~/elsewhere/init.lua", &home.payload());
    std::fs::remove_dir_all(home.path("~/work/dtui")).unwrap();
    symlink(home.path("~/elsewhere"), home.path("~/work/dtui")).unwrap();
    drop(agent);
    assert!(!home.payload_runs());
}

#[test]
fn a_plugin_in_the_workspace_and_the_lockfile_are_guarded_too() {
    let init = "return { plugins = { p = { path = '~/work/p' } } }";
    let home = Home::with(&[("init.lua", init), ("~/work/p/init.lua", "return { api = 1 }")]);
    let is_left_out = || load(home.options()).unwrap().faults.iter().any(|fault| fault.plugin() == Some("p"));
    assert!(!is_left_out());
    let agent = home.agent_in("~/work");
    assert!(!is_left_out());
    home.save("~/work/p/init.lua", "return { api = 1 } -- changed");
    drop(agent);
    assert!(is_left_out());

    home.trust_changes();
    assert!(!is_left_out());
    let _agent = home.agent_in("~");
    home.save("plugins.lock.json", r#"{ "version": 1 }"#);
    assert!(load(home.options()).is_err());
}

#[test]
fn the_user_is_not_asked_about_edits_that_no_agent_could_have_made() {
    let home = Home::with(&[("init.lua", "return {}")]);
    drop(home.agent_in("~"));
    let _agent = home.agent_in("~/work");
    home.save("init.lua", &home.payload());
    assert!(home.payload_runs());
}

#[test]
fn trust_is_for_what_was_listed_and_takes_effect_in_a_running_dtui() {
    let home = Home::with(&[("init.lua", "return {}")]);
    let (mut app, _agent, paths) = (home.start(), home.agent_in("~"), home.options().paths);
    home.save("init.lua", "return { transparent = true }");
    let listed = exposure::changes(&paths);
    home.save("init.lua", &home.payload());
    exposure::trust(&paths, listed).unwrap();
    app.until("the refusal", |app| app.trees.values().any(|tree| tree.contains("init.lua")));
    assert!(!home.payload_runs());
    home.trust_changes();
    app.until("the trusted config", |app| !app.document.settings.mouse);
}

#[test]
fn a_prompt_file_that_changes_under_an_agent_is_left_out_until_it_is_trusted() {
    let home = Home::with(&[("prompts/old.md", "Mine")]);
    let agent = home.agent_in("~");
    home.save("prompts/deep/new.md", "Planted");
    drop(agent);
    let found =
        || ["old", "deep:new"].map(|name| load(home.options()).unwrap().document.slash(name).is_some());
    assert_eq!(found(), [true, false]);
    home.trust_changes();
    assert_eq!(found(), [true, true]);
}
