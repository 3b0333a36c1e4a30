//! The files that a compilation rests on, and whether they have changed since.
//!
//! Two sources are joined. A scan of the text finds every place where a header could be, including
//! those where there is none yet but a new file would win. The compiler's own list adds what the
//! scan cannot see: names that macros build, and the system's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::includes;
use crate::job::Job;

/// A file changed more recently than this could change again and keep its timestamp.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
/// How far the kernel's clock for timestamps can lag behind the one that we read.
const CLOCK_LAG: Duration = Duration::from_millis(10);
/// A bound for scans that symbolic links or `..` send round in circles.
const MAX_PATHS: usize = 100_000;

/// What is at each path: a file, or nothing.
#[derive(Default)]
pub(crate) struct Dependencies(pub(crate) BTreeMap<PathBuf, Option<FileState>>);

#[derive(Clone, Copy)]
pub(crate) struct FileState {
    pub(crate) hash: blake3::Hash,
    /// While this matches, the file need not be read again.
    pub(crate) stamp: Option<Stamp>,
}

/// Size, time of the last write and of the last change of any kind, and inode.
pub(crate) type Stamp = [u64; 4];

impl Dependencies {
    /// A path that no longer holds what it did.
    pub(crate) fn first_change(&self) -> Option<&Path> {
        self.0.iter().find_map(|(path, then)| {
            let is_unchanged = match (then, regular_file(path)) {
                (None, None) => true,
                (Some(then), Some(now)) => {
                    then.stamp == Some(stamp(&now))
                        || fs::read(path).is_ok_and(|text| blake3::hash(&text) == then.hash)
                }
                _ => false,
            };
            (!is_unchanged).then_some(path.as_path())
        })
    }

    pub(crate) fn into_files(self) -> impl Iterator<Item = PathBuf> {
        self.0
            .into_iter()
            .filter_map(|(path, state)| state.map(|_| path))
    }
}

/// Collects [`Dependencies`] around one run of the compiler.
pub(crate) struct Tracker<'a> {
    search_path: &'a [PathBuf],
    started: SystemTime,
    found: Dependencies,
    /// Each file as it was when hashed. The hash alone would miss an edit that is undone.
    stamps: Vec<(PathBuf, Stamp)>,
    pending: Vec<PathBuf>,
    has_computed: bool,
    includes_device_library: bool,
    /// The folders of the files whose `#include` takes its name from a macro.
    computing_folders: BTreeSet<PathBuf>,
    is_complete: bool,
}

impl<'a> Tracker<'a> {
    /// Call before compiling.
    pub(crate) fn start(job: &'a Job) -> Self {
        let mut tracker = Self {
            search_path: &job.search_path,
            started: SystemTime::now(),
            found: Dependencies::default(),
            stamps: Vec::new(),
            pending: Vec::new(),
            has_computed: false,
            includes_device_library: false,
            computing_folders: BTreeSet::new(),
            is_complete: true,
        };
        // The dialect's headers name libraries that few sources use. The compiler lists what it opens.
        for text in job
            .headers
            .iter()
            .map(|(_, text)| text)
            .chain([&job.source])
            // A macro's value is source too.
            .chain(&job.arguments)
        {
            tracker.scan(text.as_bytes(), None);
        }
        tracker.visit_pending();
        tracker
    }

    /// Whether everything that the text is seen to read can be watched.
    pub(crate) fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the text is seen to include one of ROCm's libraries of device code.
    pub(crate) fn includes_device_library(&self) -> bool {
        self.includes_device_library
    }

    /// Call after compiling, with the headers that the compiler says it `opened`. The flag says
    /// whether these are all the files that it read, as they were when it read them.
    pub(crate) fn finish(mut self, opened: Option<Vec<PathBuf>>) -> (Dependencies, bool) {
        self.is_complete &=
            (opened.is_some() || !self.has_computed) && self.found.first_change().is_none();
        self.is_complete &= self
            .stamps
            .iter()
            .all(|(path, then)| regular_file(path).is_some_and(|now| stamp(&now) == *then));
        let unforeseen: Vec<_> = opened
            .into_iter()
            .flatten()
            .map(|path| std::path::absolute(&path).unwrap_or(path))
            .filter(|path| !matches!(self.found.0.get(path), Some(Some(_))))
            .collect();
        self.pending.extend_from_slice(&unforeseen);
        self.visit_pending();
        for path in &unforeseen {
            // Under the name that found it, a file could appear in an earlier folder. A macro's
            // name could be any tail of the path, as we do not know the system's folders.
            let names = path
                .ancestors()
                .skip(1)
                .filter(|folder| {
                    self.has_computed || self.search_path.iter().any(|known| known == folder)
                })
                .filter_map(|folder| path.strip_prefix(folder).ok());
            for name in names {
                let folders = self.computing_folders.iter().chain(self.search_path);
                self.pending.extend(folders.map(|folder| folder.join(name)));
            }
        }
        self.visit_pending();
        // These were hashed only after the compiler read them.
        let is_older = |path: &PathBuf| {
            regular_file(path).is_some_and(|file| changed_before(&file, self.started - CLOCK_LAG))
        };
        let is_complete = self.is_complete && unforeseen.iter().all(is_older);
        (self.found, is_complete)
    }

    fn scan(&mut self, text: &[u8], folder: Option<&Path>) {
        let found = includes::scan(text);
        self.has_computed |= found.has_computed;
        self.computing_folders
            .extend(folder.filter(|_| found.has_computed).map(Path::to_owned));
        self.is_complete &= !found.has_hidden;
        for name in found.names {
            self.includes_device_library |= includes::is_device_library(&name);
            let folders = folder
                .into_iter()
                .chain(self.search_path.iter().map(PathBuf::as_path));
            self.pending
                .extend(folders.map(|folder| folder.join(&name)));
            self.pending.extend(name.is_absolute().then_some(name));
        }
    }

    fn visit_pending(&mut self) {
        while let Some(path) = self.pending.pop() {
            if self.found.0.len() >= MAX_PATHS {
                self.is_complete = false;
                return;
            }
            if !self.found.0.contains_key(&path) {
                let state = self.visit(&path);
                self.found.0.insert(path, state);
            }
        }
    }

    fn visit(&mut self, path: &Path) -> Option<FileState> {
        let file = regular_file(path)?;
        let text = fs::read(path)
            .inspect_err(|_| self.is_complete = false)
            .ok()?;
        // With `..` resolved, two headers that include each other do not yield ever longer paths.
        let folder = path
            .parent()
            .map(|folder| match folder.iter().any(|part| part == "..") {
                true => folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
                false => folder.to_owned(),
            });
        self.scan(&text, folder.as_deref());
        self.stamps.push((path.to_owned(), stamp(&file)));
        let is_settled = changed_before(&file, self.started - TIMESTAMP_RESOLUTION);
        Some(FileState {
            hash: blake3::hash(&text),
            stamp: is_settled.then(|| stamp(&file)),
        })
    }
}

fn regular_file(path: &Path) -> Option<Metadata> {
    fs::metadata(path).ok().filter(Metadata::is_file)
}

fn changed_before(file: &Metadata, time: SystemTime) -> bool {
    let [_, _, changed, _] = stamp(file);
    changed < nanoseconds(time)
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |age| age.as_nanos() as u64)
}

fn stamp(file: &Metadata) -> Stamp {
    let written = file.modified().map_or(u64::MAX, nanoseconds);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // No program can set the time of the last change, as it can that of the last write.
        let changed = (file.ctime() as u64)
            .wrapping_mul(1_000_000_000)
            .wrapping_add(file.ctime_nsec() as u64);
        [file.len(), written, changed, file.ino()]
    }
    #[cfg(not(unix))]
    [file.len(), written, written, 0]
}
