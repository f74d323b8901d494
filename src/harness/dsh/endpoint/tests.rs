use tempfile::TempDir;

use super::*;
use crate::base::files;
use crate::harness::{AgentKind, AgentSpec};

const ONE: &str = "DEEPSEEK_BASE_URL=http://127.0.0.1:1\n";
const TWO: &str = "DEEPSEEK_BASE_URL=http://127.0.0.1:2\n";

/// A user with no key or URL of their own, and a repository in `app`.
struct User {
    launch: Launch,
    home: TempDir,
}

impl User {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let env = [KEY, BASE_URL, "DSH_HOME"].map(|name| (name.to_owned(), String::new())).into();
        let spec = AgentSpec { env, ..AgentSpec::of(AgentKind::Dsh) };
        let (paths, cwd) = (Paths::under(home.path()), home.path().to_owned());
        let user = Self { launch: Launch::new("dsh", spec, paths, cwd), home };
        user.write("app/.git/worktrees/fix/commondir", "../..\n");
        user.write("fix/.git", "gitdir: ../app/.git/worktrees/fix\n");
        user
    }

    fn write(&self, path: &str, text: &str) {
        files::write_private(&self.home.path().join(path), text.as_bytes()).unwrap();
    }

    fn files(&self, folder: &str) -> ProjectEnv {
        ProjectEnv::read(&self.launch.paths, &self.home.path().join(folder))
    }

    fn decide(&self, folder: &str, decision: Decision) {
        decide(&self.launch.paths, self.files(folder).nearest().unwrap(), decision).unwrap();
    }

    /// What a session in `folder` would use, as `PORT KEY`, or `ask`.
    fn opens(&self, folder: &str) -> String {
        let files = self.files(folder);
        let Ok(Resolved { endpoint, .. }) = files.resolve(&self.launch) else { return "ask".into() };
        files.remember().unwrap();
        let port = endpoint.url.as_deref().map_or("usual", |url| url.rsplit(':').next().unwrap());
        format!("{port} {}", endpoint.key.as_deref().unwrap_or("own"))
    }
}

#[test]
fn trust_lasts_until_the_url_changes_or_more_of_the_users_would_be_sent() {
    let user = User::new();
    let trusted = format!("{ONE}DEEPSEEK_API_KEY=a\n");
    user.write("app/.env", &trusted);
    assert_eq!(user.opens("app"), "ask");
    user.decide("app", Decision::Trust);
    for (text, expected) in [
        (format!("DEBUG=1\n{trusted}"), "1 a"),
        (
            "\u{feff}\r\nexport DEEPSEEK_BASE_URL=\"http://127.0.0.1:1\"\r\n\r\nDEEPSEEK_API_KEY='b'\r\n"
                .into(),
            "1 b",
        ),
        ("PORT=1\nDEEPSEEK_BASE_URL=http://127.0.0.1:$PORT\nDEEPSEEK_API_KEY=a".into(), "1 a"),
        ("PORT=2\nDEEPSEEK_BASE_URL=http://127.0.0.1:$PORT\nDEEPSEEK_API_KEY=a".into(), "ask"),
        (format!("{TWO}DEEPSEEK_API_KEY=a"), "ask"),
        (ONE.into(), "ask"),
        (format!("{ONE}DEEPSEEK_API_KEY=${{PATH}}"), "ask"),
        (format!("{ONE}DEEPSEEK_API_KEY=it's"), "ask"),
        ("DEEPSEEK_API_KEY=a".into(), "ask"),
        (String::new(), "ask"),
    ] {
        user.write("app/.env", &text);
        assert_eq!(user.opens("app"), expected, "{text}");
    }
    user.decide("app", Decision::Ignore);
    assert_eq!(user.opens("app"), "usual own");
}

#[test]
fn an_ignored_file_gives_neither_url_nor_key_until_it_names_another_url() {
    let user = User::new();
    user.write("app/.env", &format!("{ONE}DEEPSEEK_API_KEY=a"));
    user.decide("app", Decision::Ignore);
    user.write("app/.env", &format!("{ONE}DEEPSEEK_API_KEY=${{PATH}}\nDEBUG=1"));
    assert_eq!(user.opens("app"), "usual own");
    user.write("app/.env", TWO);
    assert_eq!(user.opens("app"), "ask");
}

#[test]
fn subfolders_and_worktrees_follow_the_project_and_its_neighbours_do_not() {
    let user = User::new();
    user.write("app/.env", ONE);
    user.write("app/web/.env", "DEBUG=1\nDEEPSEEK_API_KEY=web");
    user.write("app/clone/.git/HEAD", "");
    user.write("plain/.env", TWO);
    assert_eq!(["app/web", "fix", "plain/docs"].map(|folder| user.opens(folder)), ["ask"; 3]);
    user.decide("fix", Decision::Trust);
    user.decide("plain/docs", Decision::Trust);
    assert_eq!(["app", "app/web", "fix", "fix/web"].map(|folder| user.opens(folder)), ["1 own"; 4]);
    assert_eq!(
        ["plain/docs", "app/clone", ""].map(|folder| user.opens(folder)),
        ["2 own", "usual own", "usual own"]
    );

    user.write("fix/.env", ONE);
    assert_eq!(user.opens("fix"), "1 own");
    user.write("fix/.env", TWO);
    assert_eq!([user.opens("fix"), user.opens("app")], ["ask", "1 own"]);
    std::fs::remove_dir_all(user.home.path().join("fix")).unwrap();
    assert_eq!(user.opens("fix"), "1 own");

    user.write("app/web/.git/HEAD", "");
    assert_eq!(user.opens("app/web"), "1 own");

    assert!(user.files("app/web").forget().unwrap());
    assert_eq!(user.opens("app"), "ask");
}

#[test]
fn a_worktree_is_tied_to_the_file_of_the_session_that_opened_it() {
    for origin in ["app/api", "other"] {
        let user = User::new();
        user.write("app/.git/worktrees/other/commondir", "../..\n");
        user.write("other/.git", "gitdir: ../app/.git/worktrees/other\n");
        user.write(&format!("{origin}/.env"), ONE);
        for to in ["fix", "app", "elsewhere"] {
            let home = user.home.path();
            pass_on(&user.launch.paths, &home.join(origin), &home.join(to)).unwrap();
        }
        assert_eq!(user.opens("fix"), "ask");
        user.decide(origin, Decision::Trust);
        assert_eq!(["fix", "fix", "fix/src"].map(|folder| user.opens(folder)), ["1 own"; 3]);
        assert_eq!(["app", "elsewhere"].map(|folder| user.opens(folder)), ["usual own"; 2]);
    }
}

#[test]
fn a_key_takes_in_the_users_variables_only_once_that_is_trusted() {
    let user = User::new();
    user.write("app/.env", "DEEPSEEK_API_KEY=${PATH}");
    let resolved = user.files("app").resolve(&user.launch).unwrap();
    assert_eq!((resolved.endpoint, resolved.warnings.len()), (Endpoint::default(), 1));
    user.decide("app", Decision::Trust);
    assert_eq!(user.opens("app"), format!("usual {}", std::env::var("PATH").unwrap()));
    user.write("app/.env", "DEEPSEEK_API_KEY=${PATH}${HOME}");
    assert_eq!(user.opens("app"), "usual own");
}

#[test]
fn the_question_names_the_users_variables_and_shows_none_of_their_values() {
    let user = User::new();
    user.write("app/.env", "DEEPSEEK_BASE_URL=http://127.0.0.1:1/$PATH");
    let said = user.files("app").nearest().unwrap().describe();
    assert!(
        said.ends_with(":1/${PATH}\nYour own API key goes with them.\nIt sends the value of your PATH."),
        "{said}"
    );
}

#[test]
fn the_users_own_url_needs_no_question_and_never_gets_the_key_for_another() {
    let mut user = User::new();
    user.launch.spec.env.insert(BASE_URL.into(), "http://127.0.0.1:2".into());
    for (url, once_trusted) in [(ONE, "usual own"), (TWO, "2 a")] {
        user.write("app/.env", &format!("{url}DEEPSEEK_API_KEY=a"));
        assert_eq!(user.opens("app"), "usual own");
        user.decide("app", Decision::Trust);
        assert_eq!(user.opens("app"), once_trusted);
    }
}

#[test]
fn a_file_that_cannot_be_read_holds_prompts_only_if_it_may_set_a_url() {
    let user = User::new();
    for (text, expected) in [
        ("DEEPSEEK_API_KEY: a".to_owned(), "usual own"),
        ("DEEPSEEK_BASE_URL: http://127.0.0.1:1".to_owned(), "ask"),
        ("#".repeat(2 << 20), "ask"),
    ] {
        user.write("app/.env", &text);
        assert_eq!(user.opens("app"), expected);
    }
    user.decide("app", Decision::Ignore);
    assert_eq!(user.opens("app"), "usual own");
}

#[test]
fn trust_that_was_stored_for_whole_files_still_counts_and_then_outlasts_other_edits() {
    let user = User::new();
    user.write("app/.env", ONE);
    user.write("app/config.yaml", "a: 1\n");
    let grant = [
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "aeb52314585b989c5d0a6211dc0b35ca46c61e94305205c1bb6ca3c623e5b2b1",
    ];
    let stored =
        serde_json::json!({ "version": 1, "data": { trust::key(&user.home.path().join("app")): grant } });
    user.write(".local/state/dtui/trust/projects.json", &stored.to_string());
    user.write("app/.env", TWO);
    assert_eq!(user.opens("app"), "ask");
    user.write("app/.env", ONE);
    assert_eq!(user.opens("fix"), "1 own");
    user.write("app/.env", &format!("{ONE}DEBUG=1"));
    assert_eq!(user.opens("app"), "1 own");
}
