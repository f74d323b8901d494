//! The store's own promises: it is private, versioned, bounded and shared, and damage is found.

use super::*;
use crate::checkpoint::store::{DATABASE, Id};
use crate::checkpoint::workspace::store_folder;

fn database(session: &Session) -> PathBuf {
    store_folder(&session.workspace.paths).join(DATABASE)
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn only_the_user_can_read_it_and_a_newer_format_is_left_alone() {
    let mut session = Session::new(&[(".env", "KEY=1")]);
    session.turn("true");
    for (path, found) in list(&store_folder(&session.workspace.paths)) {
        assert!(matches!(found, Found::File(0o600, _) | Found::Folder(0o700)), "{path}");
    }
    session.workspace.store().unwrap().db.lock().pragma_update(None, "user_version", 2).unwrap();
    session.restart();
    assert!(session.undo().unwrap_err().to_string().contains("format 2"));
}

#[test]
fn a_damaged_object_restores_nothing_and_is_stored_anew_once_it_is_seen_again() {
    let mut session = Session::new(&[("a", "old a"), ("b", "old b")]);
    session.turn("echo new | tee a > b");
    let swap = "UPDATE objects SET data = (SELECT data FROM objects WHERE id = ?) WHERE id = ?";
    session
        .workspace
        .store()
        .unwrap()
        .db
        .lock()
        .execute(swap, [Id::of(b"old a").0, Id::of(b"old b").0])
        .unwrap();
    let before = session.listing();
    assert!(session.undo().unwrap_err().to_string().contains("damaged"));
    assert_eq!(session.listing(), before);

    session.write("copy", "old b");
    session.turn("rm copy");
    session.undo().unwrap();
    assert_eq!(session.read("copy"), "old b");
}

#[test]
fn whichever_bytes_are_damaged_an_undo_is_right_or_changes_nothing_and_clearing_mends_it() {
    let mut session = Session::new(&[("a", "old a"), ("folder/b", "old b")]);
    let before = session.listing();
    session.turn("echo new | tee a > folder/b");
    let after = session.listing();
    session.restart();
    let whole = fs::read(database(&session)).unwrap();
    let used: Vec<_> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..60 {
        let mut bytes = whole.clone();
        bytes[used[random.usize(..used.len())]] ^= 1 << random.u8(..8);
        clear(&session.workspace.paths).unwrap();
        fs::write(database(&session), bytes).unwrap();
        let undone = session.undo();
        refused += usize::from(undone.is_err());
        assert_eq!(&session.listing(), if undone.is_ok() { &before } else { &after }, "{undone:?}");
        session.write("a", "new\n");
        session.write("folder/b", "new\n");
        session.restart();
    }
    assert!(refused > 10, "only {refused} were noticed");
    clear(&session.workspace.paths).unwrap();
    assert_eq!(size(&session.workspace.paths), 0);
    session.turn("rm a");
    session.undo().unwrap();
    assert_eq!(session.listing(), after);
}

#[test]
fn past_its_limit_it_drops_the_oldest_turns_and_gives_the_space_back() {
    let mut session = Session::new(&[]);
    for seed in 0..12 {
        session.begin("write");
        session.tool(&[], |session| session.write("file", noise(seed, 200_000)));
        session.end();
    }
    session.restart();
    assert!(size(&session.workspace.paths) > 2_400_000);
    super::super::prune::prune(&store_folder(&session.workspace.paths), 1_600_000).unwrap();
    assert!(size(&session.workspace.paths) < 1_600_000);
    let undone = std::iter::from_fn(|| session.undo().ok()).count() as u64;
    assert!((1..7).contains(&undone), "{undone}");
    assert_eq!(fs::read(session.path("file")).unwrap(), noise(11 - undone, 200_000));
    assert_eq!(session.undo().unwrap_err().to_string(), "This turn has no checkpoint");
}

#[test]
fn several_dtuis_record_prune_and_undo_at_once() {
    let home = Arc::new(tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for number in 0..4 {
            let home = home.clone();
            scope.spawn(move || {
                let mut session = Session::open(home, "only");
                session.workspace.folder.push(number.to_string());
                session.write("file", "start");
                for round in 0..4 {
                    session.begin("write");
                    session.tool(&[], |session| session.write("file", format!("round {round}")));
                    session.end();
                    session.workspace.close();
                    super::super::prune::prune(&store_folder(&session.workspace.paths), 1 << 30).unwrap();
                }
                assert_eq!(std::iter::from_fn(|| session.undo().ok()).count(), 4);
                assert_eq!(
                    (session.read("file").as_str(), session.warnings.try_recv().ok()),
                    ("start", None)
                );
            });
        }
    });
}

#[test]
fn a_folder_past_the_limit_is_refused_before_it_is_read() {
    let mut session = Session::new(&[]);
    for number in 0..130 {
        fs::File::create(session.path(&number.to_string())).unwrap().set_len(16 << 20).unwrap();
    }
    session.turn("true");
    assert!(session.warnings.try_recv().unwrap().contains("more than 2 GiB"));
    assert!(size(&session.workspace.paths) < 1 << 20);
}
