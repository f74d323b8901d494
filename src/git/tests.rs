use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::*;
use crate::base::system::make_executable;
use crate::harness::git_hooks;

/// A home folder with a repository in `project`.
struct Home(tempfile::TempDir);

impl Home {
    /// Runs `script` in a new repository.
    fn with(script: &str) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir(home.path("project")).unwrap();
        home.sh("git init -q -b main");
        home.sh(script);
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        canonical(self.0.path()).join(name)
    }

    fn sh(&self, script: &str) {
        let config = "[user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n";
        fs::write(self.path(".gitconfig"), config).unwrap();
        let script = format!("commit() {{ git add -A && git commit -qm change; }}\n{script}");
        let mut shell = Command::new("sh");
        shell
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.0.path());
        let output = shell.args(["-ec", &script]).current_dir(self.path("project")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn repository(&self, folder: &str) -> Repository {
        Repository::find(&self.path(folder), self.0.path()).unwrap()
    }

    fn changes(&self, folder: &str) -> BTreeMap<PathBuf, Committed> {
        let mut found = BTreeMap::new();
        let mut visit = |path: &Path, committed| {
            assert_eq!(found.insert(path.to_owned(), committed), None);
            Ok(())
        };
        self.repository(folder).changes(100, &mut visit).unwrap();
        found
    }

    fn assert_changes<const N: usize>(&self, folder: &str, expected: [(&str, Committed); N]) {
        assert_eq!(self.changes(folder), expected.map(|(path, committed)| (path.into(), committed)).into());
        assert_eq!(self.repository(folder).status().unwrap().changed, N);
    }

    fn branch(&self, folder: &str) -> Option<String> {
        self.repository(folder).status().unwrap().branch
    }
}

fn file(text: &str) -> Committed {
    Committed::File { executable: false, bytes: text.into() }
}

#[test]
fn each_kind_of_change_comes_with_what_head_has() {
    let home = Home::with(
        "mkdir src; for name in same edited staged gone src/moved unlisted ' odd' 'two\nlines'; do echo \"$name\" >\"$name\"; done
        : >empty; echo run >script; chmod +x script; ln -s same link; seq 100 >large; echo '*.log' >.gitignore; commit
        for name in edited staged large empty ' odd' 'two\nlines'; do echo new >>\"$name\"; done
        git add staged; rm gone; git mv src/moved moved; git rm -q --cached unlisted; chmod -x script; ln -sf edited link
        mkdir new; touch new/a new/b a.log private mine; git init -q nested
        echo private >.git/info/exclude; echo mine >../ignore; git config core.excludesFile ../ignore",
    );
    home.assert_changes(
        "project/new",
        [
            (" odd", file(" odd\n")),
            ("two\nlines", file("two\nlines\n")),
            ("edited", file("edited\n")),
            ("empty", file("")),
            ("staged", file("staged\n")),
            ("gone", file("gone\n")),
            ("src/moved", file("src/moved\n")),
            ("moved", Committed::Absent),
            ("unlisted", file("unlisted\n")),
            ("script", Committed::File { executable: true, bytes: "run\n".into() }),
            ("link", Committed::Link("same".into())),
            ("large", Committed::Unavailable),
            ("nested", Committed::Unavailable),
            ("new/a", Committed::Absent),
            ("new/b", Committed::Absent),
        ],
    );
}

#[test]
fn contents_are_as_a_checkout_writes_them() {
    let home = Home::with(
        "printf '*.bat eol=crlf\n*.bin filter=lfs\n*.sh eol=lf\n' >.gitattributes
        for name in a.bat b.bin c.sh d.txt; do printf 'one\ntwo\n' >$name; done; commit
        git config core.autocrlf true; rm a.bat b.bin c.sh d.txt",
    );
    let (unix, windows) = (file("one\ntwo\n"), file("one\r\ntwo\r\n"));
    home.assert_changes(
        "project",
        [("a.bat", windows.clone()), ("b.bin", Committed::Unavailable), ("c.sh", unix), ("d.txt", windows)],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_need_not_be_utf8() {
    let home = Home::with("name=$(printf 'caf\\351'); echo old >$name; commit; echo newer >$name");
    assert_eq!(
        home.changes("project"),
        [(crate::base::system::path_from_bytes(b"caf\xe9"), file("old\n"))].into()
    );
}

#[test]
fn an_unborn_branch_a_detached_head_and_a_linked_worktree_are_read() {
    let home = Home::with("echo a >a; echo b >b; git add a");
    assert_eq!(home.branch("project").as_deref(), Some("main"));
    home.assert_changes("project", [("a", Committed::Absent), ("b", Committed::Absent)]);

    home.sh("commit; git worktree add -q -b fix/it ../linked; git checkout -q --detach; cd ../linked; echo c >a; commit; rm a");
    assert_eq!((home.branch("project"), home.branch("linked")), (None, Some("fix/it".into())));
    home.assert_changes("project", []);
    home.assert_changes("linked", [("a", file("c\n"))]);
}

#[test]
fn a_conflict_is_compared_with_head() {
    let home = Home::with(
        "echo base >a; echo base >b; commit; git checkout -qb other; echo theirs >a; echo theirs >b; commit
        git checkout -q main; echo ours >a; rm b; commit; git merge -q other || true",
    );
    home.assert_changes("project", [("a", file("ours\n")), ("b", Committed::Absent)]);
}

#[test]
fn other_layouts_of_the_index_and_the_objects_are_read() {
    for layout in ["git update-index --split-index", "git sparse-checkout set --sparse-index in", "git gc -q"]
    {
        let home = Home::with(&format!(
            "rm -rf .git; git init -q --object-format=sha256
            mkdir in out; echo a >in/a; echo b >out/b; commit; {layout}; echo changed >in/a"
        ));
        home.assert_changes("project", [("in/a", file("a\n"))]);
    }
}

#[test]
fn no_program_that_the_repository_names_runs_and_nothing_in_it_is_written() {
    let home = Home::with(
        "git init -q ../library; (cd ../library; echo a >a; echo '* filter=x' >.gitattributes; commit)
        echo old >unfetched; commit; git tag old; echo new >unfetched; git submodule -q add ../library library
        git config -f .gitmodules submodule.library.ignore none
        printf 'a filter=x diff=x\nb filter=y\n' >.gitattributes; echo a >a; echo b >b; echo c >c; commit
        git config uploadpack.allowFilter true
        git clone -q --filter=blob:none --recurse-submodules file://$PWD ../clone; cd ../clone
        blob=$(git rev-parse old:unfetched); git update-index --cacheinfo 100644,$blob,unfetched
        git update-ref HEAD $(git commit-tree -m missing $(git write-tree --missing-ok))
        echo A >a; echo B >b; echo C >c; echo A >library/a; touch .gitattributes",
    );
    let planted = home.path("planted");
    fs::write(&planted, format!("#!/bin/sh\necho \"$0 $*\" >>{}\n", home.path("ran").display())).unwrap();
    make_executable(&planted).unwrap();
    home.sh(
        "cd ../clone; for folder in library .; do
          for key in core.fsmonitor core.pager pager.status pager.config core.editor core.sshCommand core.askPass \
            core.gitProxy core.alternateRefsCommand credential.helper diff.external diff.x.textconv diff.x.command \
            filter.x.clean filter.x.smudge filter.y.process remote.origin.uploadpack gpg.program; do
            git -C $folder config $key \"$HOME/planted $key\"
          done
          git -C $folder config status.submoduleSummary true
        done",
    );
    for hook in ["post-index-change", "reference-transaction", "fsmonitor-watchman"] {
        fs::create_dir_all(home.path("clone/.git/hooks")).unwrap();
        symlink(&planted, home.path("clone/.git/hooks").join(hook)).unwrap();
    }
    let index = fs::read(home.path("clone/.git/index")).unwrap();
    let unavailable = |path| (path, Committed::Unavailable);
    home.assert_changes(
        "clone",
        [unavailable("a"), unavailable("b"), ("c", file("c\n")), unavailable("unfetched")],
    );
    assert_eq!(fs::read_to_string(home.path("ran")).ok(), None);
    assert_eq!(fs::read(home.path("clone/.git/index")).unwrap(), index);
    assert_eq!(fs::read_dir(home.repository("clone").scratch).unwrap().count(), 0);

    home.sh("git -C ../clone status || true; test -s ../ran");
}

#[test]
fn a_git_in_the_working_tree_is_passed_over() {
    let home = Home::with(
        "mkdir bin ../bin ../links; touch git bin/git ../bin/git; chmod +x git bin/git ../bin/git
        ln -s ../project/git ../links/git; git commit -q --allow-empty -m start; git worktree add -q ../linked",
    );
    let folders = [".".into(), home.path("project/bin"), home.path("links"), home.path("bin")];
    let search = std::env::join_paths(folders).unwrap();
    for folder in ["project", "project/bin", "linked"] {
        let found = program::find_outside(&Project::of(&home.path(folder), home.0.path()), &search);
        assert_eq!(found, Some(home.path("bin/git")));
    }
}

#[test]
fn a_git_that_hangs_is_given_up_on() {
    let home = Home::with("rm .git/config; mkfifo .git/config");
    let repository = Repository { timeout: Duration::from_millis(50), ..home.repository("project") };
    assert!(repository.status().unwrap_err().to_string().contains("did not answer"));
}

#[test]
fn the_search_ends_below_home_and_a_broken_repository_is_not_taken_for_the_one_around_it() {
    let home = Home::with("git init -q ..; mkdir -p ../notes inner/.git; echo broken >inner/.git/HEAD");
    assert!(Repository::find(&home.path("notes"), home.0.path()).is_none());
    assert!(home.repository("project/inner").status().is_err());
}

fn carry(home: &Home) -> Carried {
    home.repository("project").carry(&home.repository("other")).unwrap()
}

#[test]
fn carried_files_are_exact_copies_and_the_originals_stay() {
    let home = Home::with(
        "mkdir folder linked; for name in edited gone file folder/a linked/a; do echo old >$name; done
        echo '* text=auto' >.gitattributes; echo .env >.gitignore; commit; git worktree add -q ../other
        printf 'new\r\n\\351' >edited; git add edited; rm -r gone file folder linked; mkdir file ../outside
        touch file/a folder private .env ../outside/a; chmod 600 private; ln -s ../outside linked; git init -q nested
        git status --short >../before",
    );
    assert_eq!(carry(&home), Carried { count: 9, conflicts: vec![], left: vec!["nested".into()] });
    home.sh("git status --short | cmp - ../before; rm -r nested .env; diff -r -x .git . ../other
        test -L ../other/linked; test -e ../outside/a; ls -l ../other/private | grep -q '^-rw-------'");
}

#[test]
fn nothing_is_carried_over_what_the_other_worktree_has_of_its_own() {
    let home = Home::with(
        "for name in committed edited free; do echo old >$name; done; commit; git worktree add -q ../other
        mkdir folder; for name in committed edited free ignored folder/a; do echo mine >$name; done
        cd ../other; echo theirs >committed; printf 'ignored\nfolder\n' >.gitignore; commit
        echo theirs >edited; echo theirs >ignored; mkdir ../outside; ln -s ../outside folder; cp -RP . ../before",
    );
    let conflicts = ["committed", "edited", "folder/a", "ignored"].map(String::from).into();
    assert_eq!(carry(&home), Carried { count: 0, conflicts, left: vec![] });
    home.sh("diff -r ../before ../other; test ! -e ../outside/a");
}

impl Home {
    fn start_agent(&self, folder: &str) {
        git_hooks::note_workspace(&Paths::under(self.0.path()), &self.path(folder)).unwrap();
    }

    /// Approves the hooks that are asked about, and gives their paths from the home folder.
    fn approve_hooks(&self, folder: &str) -> Vec<String> {
        let (paths, repository) = (Paths::under(self.0.path()), self.repository(folder));
        let hooks = git_hooks::changed(&paths, &repository).unwrap();
        git_hooks::trust(&paths, &repository, hooks.iter().map(|hook| hook.digest.clone()).collect())
            .unwrap();
        hooks
            .iter()
            .map(|hook| hook.path.strip_prefix(self.path("")).unwrap().display().to_string())
            .collect()
    }
}

#[test]
fn a_hook_is_asked_about_once_for_each_change_since_the_first_agent() {
    let home = Home::with(
        "echo mine >.git/hooks/pre-commit; echo mine >script; ln -s ../../script .git/hooks/commit-msg; commit
        git worktree add -q ../other",
    );
    home.start_agent("project");
    assert!(home.approve_hooks("project").is_empty() && home.approve_hooks("other").is_empty());
    for (change, asked) in [
        ("chmod +x .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("echo more >>script", ".git/hooks/commit-msg"),
        ("cp .git/hooks/pre-commit .git/hooks/post-commit", ".git/hooks/post-commit"),
        ("mkdir .git/hooks/pre-commit.d; touch .git/hooks/pre-commit.d/a", ".git/hooks/pre-commit.d/a"),
        (
            "mkdir -p .husky/_; touch .husky/_/pre-commit; git config core.hooksPath .husky/_",
            ".husky/_/pre-commit",
        ),
        ("touch .husky/pre-commit", ".husky/pre-commit"),
        ("touch .pre-commit-config.yaml", ".pre-commit-config.yaml"),
    ] {
        home.sh(change);
        home.start_agent("project");
        home.start_agent("other");
        assert_eq!(home.approve_hooks("project"), [format!("project/{asked}")]);
    }
    assert!(home.approve_hooks("project").is_empty());
}

#[test]
fn a_hook_is_asked_about_where_an_agent_may_have_been_before_it_was_noted() {
    let (above, damaged) = (Home::with(""), Home::with(""));
    above.start_agent("");
    damaged.sh("mkdir -p ../.local/state/dtui/trust; echo '{' >../.local/state/dtui/trust/hooks.json");
    for home in [above, damaged] {
        home.sh("touch .git/hooks/pre-commit");
        home.start_agent("project");
        assert_eq!(home.approve_hooks("project"), ["project/.git/hooks/pre-commit"]);
    }
}

/// A repository and its worktree in each layout, below a home whose own repository ignores everything.
const CHECKOUTS: &str = r#"
git init -q .. && echo '*' > ../.gitignore
mkdir -p src/deep build && touch src/a src/deep/b build/forced build/made excluded global src/global
echo build > .gitignore && echo /global > '../my excludes'
git add -f build/forced src/a src/deep/b .gitignore && git commit -qm one
cd ..
git clone -q --separate-git-dir apart.git project apart
git clone -q --bare project bare/.bare && echo 'gitdir: .bare' > bare/.git && git -C bare worktree add -q main
git clone -q project outer && git -C outer submodule -q add ../project sub && git clone -q project outer/build/nested
git clone -q --sparse project sparse && git -C sparse sparse-checkout set src/deep
git -C project worktree add -q ../linked && ln -s project link
for top in project apart bare/main outer/sub outer/build/nested sparse linked; do
    (cd $top && mkdir -p build && touch build/made excluded global src/global new
    git config core.excludesFile "$HOME/my excludes"
    echo excluded >> "$(git rev-parse --git-path info/exclude)")
done
"#;

#[test]
fn completion_and_projects_agree_with_git_in_every_kind_of_checkout() {
    let home = Home::with(CHECKOUTS);
    for folder in [
        "project",
        "project/src",
        "link",
        "apart",
        "bare/main",
        "outer/sub",
        "outer/build/nested",
        "sparse",
        "linked",
    ] {
        // A submodule is part of the project around it.
        let owner = if folder == "outer/sub" { "outer" } else { folder };
        home.sh(&format!(
            "git -C ../{folder} ls-files -t -co --exclude-standard | grep -v ^S | cut -c3- > ../listed
            git -C ../{owner} rev-parse --path-format=absolute --git-common-dir > ../common"
        ));
        let said = |name| fs::read_to_string(home.path(name)).unwrap();
        let index = crate::composer::FileIndex::build(&home.path(folder), &home.path(""));
        let offered: BTreeSet<_> =
            index.search("", 100).into_iter().filter(|path| !path.ends_with('/')).collect();
        assert_eq!(offered, said("listed").lines().collect(), "{folder}");
        let project = Project::of(&home.path(folder), &home.path(""));
        assert_eq!(project.repository, Some(said("common").trim_end().into()), "{folder}");
        assert_eq!(project.is_linked_worktree, ["bare/main", "linked"].contains(&folder), "{folder}");
        assert!(home.repository(folder).status().is_ok(), "{folder}");
    }
    assert!(home.repository("bare").status().is_err());

    // Neither home's repository nor a folder's being ignored hides the files of someone who works in it.
    home.sh("mkdir ../plain && touch ../plain/made && echo 'build/**' >> .gitignore");
    for folder in ["plain", "project/build"] {
        let index = crate::composer::FileIndex::build(&home.path(folder), &home.path(""));
        assert_eq!(index.search("made", 9), ["made"], "{folder}");
    }
}
