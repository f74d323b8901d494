//! The stock panels, on the real harness wherever it has what they show.

mod cards;
mod first_run;
mod history;
mod inventory;
mod own;
mod review;
mod settings;
mod work;

use std::ops::Deref;

use regex::Regex;

use crate::rig::{App, Rig, Screen, stored_snapshot};

/// dtui with spinners that stand still, and the fields of its config, so that a test can add to them.
struct Stage {
    app: App,
    settings: String,
}

impl Deref for Stage {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

fn config(settings: &str, screen_reader: bool) -> String {
    // However slow the machine, everything happened just now.
    let ages = "require('kit.format').ago = function() return 'just now' end";
    format!("{ages} return {{ motion = 'reduced', screen_reader = {screen_reader}, {settings} }}")
}

impl Stage {
    fn start(rig: Rig, settings: &str, args: &[&str]) -> Self {
        let app = rig.config(&config(settings, false)).start(args);
        app.wait_for("Ready");
        Self { app, settings: settings.to_owned() }
    }

    fn dsh(rig: Rig, settings: &str) -> Self {
        let stage = Self::start(rig, settings, &[]);
        stage.wait_for("workspace-write");
        stage
    }

    /// dsh with a Cordis overlay.
    fn patched(rig: Rig, overlay: &str) -> Self {
        let path = rig.write("~/overlay.yml", overlay);
        Self::dsh(rig, &format!("agents = {{ dsh = {{ patches = {{ {path:?} }} }} }}"))
    }

    fn demo(rig: Rig) -> Self {
        Self::start(rig, "", &["--agent", "demo"])
    }

    /// Sends `prompt`, which the model answers by `script`, and waits for the end of the turn.
    fn turn(&self, prompt: &str, script: &str) {
        let answer = format!("Finished: {prompt}.");
        self.model().on(prompt, format!("{script}\nsay {answer}").trim_start());
        self.submit(prompt).wait_for(&answer);
        self.wait_for("Ready");
    }

    /// Runs the palette's command of that title.
    fn command(&self, title: &str) -> &Self {
        self.press("ctrl-p").wait_for("Type a command");
        self.choose(title);
        self
    }

    /// Filters the open panel down to `row`, and presses Enter on it.
    fn choose(&self, row: &str) {
        self.type_text(row).wait_until(row, |screen| selected(screen, row));
        self.press("enter");
    }

    fn dismiss(&self, notice: &str) {
        self.wait_for(notice);
        self.press("esc").wait_gone(notice);
    }

    fn close(&self) {
        self.press("esc").wait_gone("esc\u{a0}close");
    }

    fn confirm(&self, question: &str) {
        self.wait_for(question);
        self.press("down enter");
    }

    /// Snapshots the open panel at 80x24 and 40x12, in colour and for a screen reader.
    fn snapshot(&self, title: &str) {
        let broken_id = Regex::new(r"session-[0-9a-f-]+(\n +[0-9a-f]{8})?").unwrap();
        let name = title.to_lowercase().replace(' ', "_");
        let stored = stored_snapshot(&format!("panels/snapshots/{name}"));
        let mut views = String::new();
        for screen_reader in [false, true] {
            self.read_aloud(screen_reader);
            let view = |screen: &Screen| {
                let panel = crop(screen, title)?;
                let text = if screen_reader { panel.to_string() } else { panel.styled() };
                Some(broken_id.replace_all(&text, "<id>").into_owned())
            };
            for (columns, rows) in [(80, 24), (40, 12)] {
                self.resize(columns, rows).wait_for(&format!(" {title}"));
                let screen = self.wait_for_stored(|screen| {
                    let rest = view(screen).and_then(|view| stored.strip_prefix(&format!("{views}{view}")));
                    // What follows a whole view is nothing, or the title of the next.
                    let next = rest.and_then(|rest| rest.strip_prefix("\n\n")?.lines().next());
                    rest == Some("") || next.is_some_and(|line| line.contains(title))
                });
                let view = view(&screen).unwrap_or_else(|| panic!("no panel {title}\n{screen:?}"));
                let boxed = view.contains(|drawn| ('\u{2500}'..='\u{259f}').contains(&drawn));
                assert_ne!(boxed, screen_reader, "{screen:?}");
                views += &format!("{view}\n\n");
            }
        }
        self.resize(80, 24);
        self.read_aloud(false);
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, views.trim_end());
        });
    }

    /// See [`App::in_turn`].
    fn in_turn(&self, scenarios: &[fn(&Self)]) {
        for (index, scenario) in scenarios.iter().enumerate() {
            if index > 0 {
                self.start_over();
            }
            scenario(self);
        }
    }

    fn read_aloud(&self, screen_reader: bool) {
        self.save("init.lua", config(&self.settings, screen_reader));
        self.wait_until("the new config", |screen| screen.contains("──") != screen_reader);
    }
}

/// Whether the pointer is on a row of a list that holds `text`.
fn selected(screen: &Screen, text: &str) -> bool {
    screen.lines().iter().any(|line| line.split_once("› ").is_some_and(|(_, row)| row.contains(text)))
}

/// From the panel's title to its last hint, without what is around it.
fn crop(screen: &Screen, title: &str) -> Option<Screen> {
    let (width, lines) = (screen.size().0, screen.lines());
    let is_title = |line: &String| line.contains(&format!("─ {title} ")) || line.trim() == title;
    let top = lines.iter().position(|line| is_title(line) || line.contains(&format!("   {title}")))?;
    let hints = lines.iter().rposition(|line| line.contains("esc\u{a0}c")).unwrap_or(lines.len() - 2);
    let left = screen.region((0, top as u16), (width, 1)).find(title).0.saturating_sub(3);
    Some(
        screen.region((left, top as u16), (width.checked_sub(2 * left)?, hints.checked_sub(top)? as u16 + 1)),
    )
}
