//! The branch in the header, committing, and finishing a worktree.

use crate::rig::{App, Rig};

/// `/save PATH…` calls `git.commit`, as the review panel does.
const CONFIG: &str = "return { commands = { save = { slash = 'save', hint = 'PATH', run = function(ctx)
  local paths = {}
  for path in ctx.args.text:gmatch '%S+' do table.insert(paths, path) end
  return ctx.run('git.commit', { root = ctx.cwd, paths = paths })
end } } }";

/// Runs `script` in the workspace, and returns what it printed.
#[track_caller]
fn sh(rig: &Rig, script: &str) -> String {
    let script = format!("commit() {{ git add -A && git commit -qm \"$1\"; }}\n{script}");
    let output = rig.command("sh", &["-ec", &script, "--agent", "demo"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn repository(columns: u16) -> Rig {
    let identity = "[user]\nname = Ada\nemail = ada@example.com\n";
    let rig = Rig::new(columns, 24).config(CONFIG).file("~/.gitconfig", identity);
    sh(
        &rig,
        "git init -qb main; echo a >a; echo b >b; printf '.env\ndata/\nnode_modules/\n' >.gitignore; commit Start",
    );
    rig.program("plant", "touch ~/planted; cat")
}

#[track_caller]
fn say_yes(app: &App, question: &str) {
    app.wait_for(question);
    app.press("down enter");
}

#[test]
fn the_header_and_the_tabs_follow_the_repository_without_running_what_it_names() {
    let rig = repository(80).env("GIT_DIR", "/nowhere").env("GIT_INDEX_FILE", "/nowhere");
    let plain = rig.clone().without_env("GIT_DIR").without_env("GIT_INDEX_FILE");
    sh(&plain, "git worktree add -q ../fix; echo '* filter=x' >.gitattributes; echo A >a");
    sh(
        &plain,
        "git branch -m a/long/one/off/main; git config core.fsmonitor plant; git config filter.x.clean plant",
    );
    let rig = rig.config("return { keys = { global = { f8 = { 'tab.new', cwd = '../fix' } } } }");
    let app = rig.demo();
    assert_eq!(app.wait_for("main · 2 changed").find("main ·").1, 0);
    app.submit("hello, under a title that fills all the room in the header").wait_for_answer("Echo: hello");
    app.submit("wait").wait_for("Working");
    rig.write("c", "");
    app.press("esc").wait_for("main · 3 changed");
    rig.write("d", "");
    app.focus(false).focus(true).wait_for("main · 4 changed");
    app.submit("/terminal touch e; echo made $((1 + 1)); exec cat").wait_for("made 2");
    app.click_on("Echo: hello").wait_for("main · 5 changed");

    let tabs = app.press("f8").wait_for("▎2 ○ fix");
    assert!(tabs.contains(" a/long/one/off/main: "), "{tabs:?}");
    rig.write("f", "");
    app.press("alt-1").wait_for("6 changed");
    assert!(!rig.path("~/planted").exists());
}

#[test]
fn a_commit_has_exactly_the_chosen_files_and_a_hook_that_fails_costs_neither_the_message_nor_the_index() {
    let rig = repository(100);
    sh(
        &rig,
        "for name in gone old staged file; do echo $name >$name; done; commit More
        rm gone file; mkdir file; git mv old new; echo A >a; echo B >b; echo x >>staged; git add staged; touch '*' .env file/in
        printf '#!/bin/sh\ntest -e ~/pass || { echo The linter objects; exit 1; }\n' >.git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit",
    );
    let before = sh(&rig, "git status --short");
    let app = rig.demo();
    let save = "/save a * gone old new file file/in .env";
    app.submit("wait").wait_for("Working");
    app.submit(save).wait_for("Wait for the turn to end");
    app.press("esc").wait_gone("Working");

    say_yes(app.submit(save), "test -e ~/pass");
    app.wait_for("Left out, as unchanged or ignored: .env");
    app.submit("Tidy up").wait_for("The linter objects");
    assert_eq!(sh(&rig, "git status --short"), before);
    app.press("esc").wait_gone("The linter objects");
    rig.write("~/pass", "");
    app.submit(save).wait_for("Tidy up");
    app.submit(" well").wait_for("Committed 7 files.");
    app.wait_for("main · 2 changed");
    assert_eq!(
        sh(&rig, "git show --format=%s --name-status --no-renames; git status --short"),
        "Tidy up well\n\nA\t*\nM\ta\nD\tfile\nA\tfile/in\nD\tgone\nA\tnew\nD\told\n M b\nM  staged\n"
    );
}

#[test]
fn a_commit_passes_over_a_git_in_the_project_and_a_file_that_was_taken_out_of_the_index() {
    let rig = repository(100);
    sh(&rig, "echo A >a; git rm -q --cached b; mkdir data; ln -s $(command -v plant) data/git");
    let path = format!("{}:{}", rig.path("data").display(), sh(&rig, "printf %s \"$PATH\""));
    let planted = rig.clone().env("PATH", path).env("GIT_DIR", "/nowhere");
    let app = planted.demo();
    sh(&rig, "echo b >>.gitignore");
    app.submit("/save a b").wait_for("Commit 1 file");
    app.submit("Only a").wait_for("Committed 1 file.");
    assert!(!rig.path("~/planted").exists());
    assert_eq!(sh(&rig, "git show --format= --name-status; git status --short b"), "M\ta\nD  b\n");
}

#[test]
fn a_commit_shows_the_hooks_and_settings_that_an_agent_wrote_but_not_the_hooks_from_before() {
    let rig = repository(100);
    sh(
        &rig,
        "cd .git; printf '#!/bin/sh\ntouch ~/mine\n' >hooks/pre-commit; chmod +x hooks/pre-commit; echo A >../a",
    );
    let app = rig.start(&[]);
    app.submit("hello").wait_for_answer("Echo: hello");
    app.submit("/save a").wait_for("Commit 1 file");
    app.submit("First").wait_for("Committed 1 file.");
    assert!(rig.path("~/mine").exists());

    let long = "seq 60 | sed 's/^/# /' >evil; printf 'plant \\342\\200\\256\n' >>evil; chmod +x evil";
    sh(
        &rig,
        &format!("echo B >b; {long}; ln -s ../../evil .git/hooks/post-commit; git config gpg.program plant"),
    );
    say_yes(app.submit("/save b"), "gpg.program = plant");
    assert!(app.wait_for("Allow this hook?").contains("~/project/evil"));
    app.press("pagedown ".repeat(12).trim()).wait_for("plant <U+202E>");
    app.press("enter").wait_gone("Allow this hook?");

    // It changes again while it is being read, and once more while the message is written.
    say_yes(app.submit("/save b"), "gpg.program = plant");
    app.wait_for("Allow this hook?");
    sh(&rig, "echo 'plant second' >evil");
    app.press("down enter");
    say_yes(&app, "plant second");
    app.wait_for("Commit 1 file");
    sh(&rig, "echo 'plant third' >evil");
    app.submit("Second").wait_for("plant third");
    app.press("enter").wait_for("Nothing was committed.");
    sh(&rig, "git config filter.x.clean plant");
    for _ in 0..2 {
        app.press("enter").wait_for("filter.x.clean = plant");
        app.press("enter").wait_for("Nothing was committed.");
    }
    assert!(!rig.path("~/planted").exists());
    assert_eq!(sh(&rig, "git log --format=%s"), "First\nStart\n");
}

#[test]
fn a_worktree_takes_the_uncommitted_files_along_only_when_asked() {
    let rig = repository(100).file("a", "mine\n").file("new", "new\n");
    let app = rig.demo();
    app.wait_for("2 changed");
    app.submit("/worktree add merge").wait_for("2 uncommitted files stayed behind");
    rig.write("~/project.worktrees/merge/a", "theirs\n");
    app.press("alt-1").submit("/worktree add merge --carry").wait_for("since these differ there: a");
    assert!(!rig.path("~/project.worktrees/merge/new").exists());
    app.press("alt-1").submit("/worktree fix --carry").wait_for("2 uncommitted files were carried.");
    assert_eq!(
        sh(&rig, "cat a new ../project.worktrees/fix/a ../project.worktrees/fix/new"),
        "mine\nnew\nmine\nnew\n"
    );
    app.submit("/worktree merge one two").wait_for("Use /worktree");
}

#[test]
fn a_merge_says_what_it_will_do_and_never_leaves_the_main_checkout_half_merged() {
    let rig = repository(120);
    let in_worktree = |script: &str| sh(&rig, &format!("cd ../project.worktrees/fix; {script}"));
    let app = rig.demo();
    app.submit("/worktree merge").wait_for("This tab is not in a worktree.");
    app.submit("/worktree fix").wait_for("This tab works in");
    in_worktree("echo fixed >a");
    app.submit("/worktree merge")
        .wait_for("fix has no commit that main lacks. Not committed, so not merged: a.");
    in_worktree("commit Fix");
    app.press("alt-1").submit("wait").wait_for("Working");
    app.submit("/worktree merge fix").wait_for("An agent is working in ~/project.");
    app.press("esc").wait_gone("Working");
    rig.write("a", "unsaved\n");
    app.submit("/worktree merge fix").wait_for("~/project has uncommitted changes in: a.");
    rig.write("a", "a\n");
    say_yes(app.submit("/worktree merge fix"), "main in ~/project fast-forwards by 1 commit.");
    app.wait_for("Merged fix into main.");
    assert_eq!(rig.read("a"), "fixed\n");

    in_worktree("echo theirs >a; echo theirs >.env; git add -f .env; commit Theirs");
    sh(&rig, "echo ours >a; commit Ours; echo ours >.env; echo unsaved >b");
    app.submit("/worktree merge fix").wait_for("since these conflict: a.");
    in_worktree("echo ours >a; commit Agree");
    sh(
        &rig,
        "git config branch.main.mergeOptions '-s ours'; ln -s $(command -v plant) .git/hooks/post-merge",
    );
    say_yes(app.submit("/worktree merge fix"), "gets 2 commits and a merge commit.");
    app.wait_for("would be overwritten");
    assert_eq!(sh(&rig, "git status --short; cat .env; git log -1 --format=%s"), " M b\nours\nOurs\n");

    sh(&rig, "rm .env");
    app.submit("/worktree merge fix").wait_for("Merge fix?");
    in_worktree("touch late; commit Late");
    app.press("down enter").wait_for("A branch has moved");
    say_yes(app.submit("/worktree merge fix"), "gets 3 commits");
    app.wait_for("Merged fix into main.");
    assert_eq!(sh(&rig, "cat .env b late; git log -1 --format=%s"), "theirs\nunsaved\nMerge branch 'fix'\n");
    assert!(!rig.path("~/planted").exists());
}

#[test]
fn removing_a_worktree_loses_no_file_commit_or_draft() {
    let rig = repository(120);
    let in_worktree = |script: &str| sh(&rig, &format!("cd ../project.worktrees/fix; {script}"));
    let app = rig.demo();
    app.submit("/worktree fix").wait_for("This tab works in");
    app.submit("wait").wait_for("Working");
    app.submit("/worktree remove").wait_for("An agent is working in ~/project.worktrees/fix.");
    app.press("esc").wait_gone("Working");
    app.type_text("half a thought").press("alt-t").wait_gone("half a thought");

    in_worktree("git config status.showUntrackedFiles no; echo work >new; echo work >a");
    app.submit("/worktree remove").wait_for("since these are not committed: a, new");
    in_worktree("commit Work; mkdir data node_modules; echo rows >data/rows; touch node_modules/x");
    in_worktree("git update-index --assume-unchanged b; echo hidden >b");
    let question = app.submit("/worktree remove").wait_for("The branch fix stays, with 1 commit not merged.");
    assert!(question.contains("Caches that are deleted: node_modules/"), "{question:?}");
    in_worktree("echo KEY=1 >.env");
    say_yes(app.press("down enter"), ".env, b, data/");
    assert!(app.wait_for("The branch fix stays.").contains("half a thought"));
    let left = sh(
        &rig,
        "git show fix:new; cd ../project.worktrees; test ! -e fix; cd fix.kept-*; cat .env b data/rows",
    );
    assert_eq!(left, "work\nKEY=1\nhidden\nrows\n");

    app.press("ctrl-u").submit("/worktree idle").wait_for("This tab works in");
    app.press("alt-1").submit("/close").wait_gone("2 ○");
    say_yes(app.submit("/worktree remove"), "The branch idle is merged");
    app.wait_for("Removed ~/project.worktrees/idle and its branch.");
    app.wait_for("main");

    sh(&rig, "git branch release");
    app.submit("/worktree release").wait_for("This tab works in ~/project.worktrees/release");
    say_yes(app.submit("/worktree remove"), "The branch release stays.");
    app.wait_for("Removed ~/project.worktrees/release");
    assert_eq!(sh(&rig, "git branch --format='%(refname:short)'"), "fix\nmain\nrelease\n");
}
