//! Lending the terminal to an agent's own login program.

use super::App;

impl App {
    /// Starts the program that the session in view waits for, unless the terminal is away.
    pub(super) fn follow_login(&mut self) {
        let tab = &self.tabs[self.current];
        if let Some(login) = tab.session.login().filter(|_| self.terminal.is_shown()) {
            let command = login.argv.iter().map(Into::into).collect();
            self.terminal.run_external_with(command, login.env.clone(), &tab.folder);
        }
    }

    pub(super) fn is_signing_in(&self) -> bool {
        self.current().session.login().is_some()
    }
}
