//! The store: one SQLite database for all workspaces, with contents by their hash and records by their key.
//!
//! Whatever is read is checked against a hash first, so damage is an error and never a wrong file.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use parking_lot::{Mutex, ReentrantMutex};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zstd::bulk::{Compressor, Decompressor};

use crate::base::{clock, files};
use crate::tr;

const VERSION: u32 = 1;
pub const DATABASE: &str = "store.db";
/// Whoever has the store open shares this lock. Pruning and clearing need it alone.
pub const IN_USE: &str = "store.lock";
/// How long another dtui is waited for. It may have been suspended.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const LOCK_POLL: Duration = Duration::from_millis(2);
/// How many compressed bytes are written in one transaction.
const BATCH_BYTES: usize = 4 << 20;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS objects (id BLOB PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS records (kind TEXT, key BLOB, time INTEGER, data BLOB NOT NULL, PRIMARY KEY (kind, key));
    CREATE TABLE IF NOT EXISTS edits (path BLOB, turn BLOB, start INTEGER, end INTEGER, PRIMARY KEY (path, turn, start));";

/// The SHA-256 of an object's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(pub [u8; 32]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
}

pub struct Store {
    pub db: ReentrantMutex<Connection>,
    /// Compressed objects that have yet to be written, and their size.
    unwritten: Mutex<(HashMap<Id, Vec<u8>>, usize)>,
    /// `None` for a store in memory.
    folder: Option<PathBuf>,
    _in_use: Option<File>,
    #[cfg(test)]
    pub fault: super::tests::Fault,
}

pub fn damaged() -> String {
    tr!(
        "The checkpoints are damaged, so nothing was taken from them. `dtui --clear-checkpoints` starts them anew"
    )
}

impl Store {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let in_use = lock_file(folder, IN_USE)?;
        wait_for(|| in_use.try_lock_shared())?;
        Self::open_locked(folder, in_use)
    }

    /// `in_use` is the lock file, which the caller has locked.
    pub fn open_locked(folder: &Path, in_use: File) -> anyhow::Result<Self> {
        // Two that make the database at once would not wait for each other.
        let opening = lock_file(folder, "opening.lock")?;
        wait_for(|| opening.try_lock())?;
        let path = folder.join(DATABASE);
        // SQLite gives its other files this one's permissions. Closing the file would drop SQLite's locks on it.
        if !path.exists() {
            files::open_private_log(&path)?;
        }
        Self::prepare(Connection::open(path)?, Some(folder.to_owned()), Some(in_use))
    }

    pub fn in_memory() -> anyhow::Result<Self> {
        Self::prepare(Connection::open_in_memory()?, None, None)
    }

    fn prepare(db: Connection, folder: Option<PathBuf>, in_use: Option<File>) -> anyhow::Result<Self> {
        db.busy_timeout(BUSY_TIMEOUT)?;
        let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?;
        if version == 0 {
            db.execute_batch(&format!(
                "PRAGMA synchronous = OFF; PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;
                 PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        } else if version != VERSION {
            bail!(tr!("The checkpoints have format %s, and this dtui reads format %s", version, VERSION));
        }
        // A power cut may lose the last snapshots, and cannot damage the rest.
        db.pragma_update(None, "synchronous", "NORMAL").map_err(explain)?;
        Ok(Self {
            db: ReentrantMutex::new(db),
            unwritten: Mutex::default(),
            folder,
            _in_use: in_use,
            #[cfg(test)]
            fault: Default::default(),
        })
    }

    /// Keeps other snapshots and restores out of `root` until it is dropped.
    pub fn lock(&self, root: &Path) -> anyhow::Result<Option<File>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        // Workspaces share 256 files, so that these do not pile up.
        let name = format!("{:02x}", Id::of(root.as_os_str().as_encoded_bytes()).0[0]);
        let file = lock_file(&folder.join("locks"), &name)?;
        wait_for(|| file.try_lock())?;
        Ok(Some(file))
    }

    /// Called before each write, to the store or to a workspace, so that tests can fail or kill it there.
    pub fn before_write(&self) -> std::io::Result<()> {
        #[cfg(test)]
        self.fault.strike()?;
        Ok(())
    }

    /// Adds an object, which is stored with the next record or by [`Self::flush`].
    pub fn put(&self, bytes: &[u8]) -> anyhow::Result<Id> {
        let id = Id::of(bytes);
        if !self
            .db
            .lock()
            .prepare_cached("SELECT 1 FROM objects WHERE id = ?")?
            .exists([id.0])
            .map_err(explain)?
        {
            let compressed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes))?;
            let mut unwritten = self.unwritten.lock();
            unwritten.1 += compressed.len();
            unwritten.0.insert(id, compressed);
            if unwritten.1 > BATCH_BYTES {
                drop(unwritten);
                self.flush()?;
            }
        }
        Ok(id)
    }

    pub fn flush(&self) -> anyhow::Result<()> {
        // Taken first, so that nobody finds an object neither here nor there.
        let db = self.db.lock();
        let (objects, _) = std::mem::take(&mut *self.unwritten.lock());
        if objects.is_empty() {
            return Ok(());
        }
        self.transaction(|| {
            self.before_write()?;
            let mut insert = db.prepare_cached("INSERT OR IGNORE INTO objects VALUES (?, ?)")?;
            for (id, data) in objects {
                insert.execute((id.0, data)).map_err(explain)?;
            }
            Ok(())
        })
    }

    pub fn get(&self, id: Id) -> anyhow::Result<Vec<u8>> {
        self.flush()?;
        let stored: Option<Vec<u8>> =
            (self.db.lock().prepare_cached("SELECT data FROM objects WHERE id = ?")?)
                .query_row([id.0], |row| row.get(0))
                .optional()
                .map_err(explain)?;
        match stored.and_then(|data| decompress(&data)) {
            Some(bytes) if Id::of(&bytes) == id => Ok(bytes),
            _ => {
                // With no snapshot to go by, the next one stores every file again.
                let db = self.db.lock();
                drop(db.execute("DELETE FROM objects WHERE id = ?", [id.0]));
                drop(db.execute("DELETE FROM records WHERE kind = 'snapshot'", []));
                bail!(damaged())
            }
        }
    }

    pub fn load<T: Record>(&self, key: &[u8]) -> anyhow::Result<Option<T>> {
        let db = self.db.lock();
        let mut select = db.prepare_cached("SELECT data FROM records WHERE kind = ? AND key = ?")?;
        let data: Option<Vec<u8>> =
            select.query_row((T::KIND, key), |row| row.get(0)).optional().map_err(explain)?;
        data.map(|data| decode(&data)).transpose()
    }

    /// Calls `visit` with each record of a kind, and passes over those that are damaged.
    pub fn each<T: Record>(&self, mut visit: impl FnMut(T)) -> anyhow::Result<()> {
        let db = self.db.lock();
        let mut select = db.prepare_cached("SELECT data FROM records WHERE kind = ?")?;
        for data in select.query_map([T::KIND], |row| row.get::<_, Vec<u8>>(0))? {
            if let Ok(record) = decode(&data.map_err(explain)?) {
                visit(record);
            }
        }
        Ok(())
    }

    pub fn save<T: Record>(&self, key: &[u8], record: &T) -> anyhow::Result<()> {
        self.flush()?;
        self.before_write()?;
        let bytes = postcard::to_stdvec(record)?;
        let data = [&Id::of(&bytes).0[..], &bytes].concat();
        let db = self.db.lock();
        let mut insert = db.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?;
        insert.execute((T::KIND, key, clock::now() as i64, data)).map_err(explain)?;
        Ok(())
    }

    pub fn delete<T: Record>(&self, key: &[u8]) -> anyhow::Result<()> {
        self.before_write()?;
        self.db
            .lock()
            .execute("DELETE FROM records WHERE kind = ? AND key = ?", (T::KIND, key))
            .map_err(explain)?;
        Ok(())
    }

    /// Makes all of `write` or none of it. Inside another transaction, it is part of that one.
    pub fn transaction<T>(&self, write: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        let db = self.db.lock();
        if !db.is_autocommit() {
            return write();
        }
        let transaction = Transaction::new_unchecked(&db, TransactionBehavior::Immediate).map_err(explain)?;
        let result = write()?;
        transaction.commit().map_err(explain)?;
        Ok(result)
    }

    /// A transaction that is on the disk, with all before it, when this returns.
    pub fn durably(&self, write: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        self.db.lock().pragma_update(None, "synchronous", "FULL")?;
        let written = self.transaction(write);
        self.db.lock().pragma_update(None, "synchronous", "NORMAL")?;
        written
    }
}

/// Takes a lock, unless another dtui keeps it for too long.
pub fn wait_for(try_lock: impl Fn() -> Result<(), TryLockError>) -> anyhow::Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
            Err(TryLockError::WouldBlock) => {
                bail!(tr!("The checkpoints are busy; another dtui may be suspended"))
            }
            locked => return Ok(locked?),
        }
    }
}

pub fn lock_file(folder: &Path, name: &str) -> anyhow::Result<File> {
    let file =
        files::create_private_folder(folder).and_then(|()| files::open_private_log(&folder.join(name)));
    file.with_context(|| tr!("cannot write %s", folder.display()))
}

// Making a context takes longer than a small file does.
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).unwrap_or_default());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// `None` if the frame is damaged, which may show as a size that no object has.
fn decompress(frame: &[u8]) -> Option<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()?.filter(|&size| size <= 1 << 28)?;
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size as usize).ok())
}

fn decode<T: Record>(data: &[u8]) -> anyhow::Result<T> {
    let (id, bytes) = data.split_at_checked(size_of::<Id>()).with_context(damaged)?;
    ensure!(Id::of(bytes).0 == id, damaged());
    Ok(postcard::from_bytes(bytes)?)
}

fn explain(error: rusqlite::Error) -> anyhow::Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => anyhow::anyhow!(damaged()),
        _ => anyhow::anyhow!(error.to_string()),
    }
}
