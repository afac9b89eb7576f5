//! File change detection.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use eframe::egui;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

/// A file is reloaded only after it has been unmodified for this long, to avoid reading a partial
/// write.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(80);

#[derive(Default)]
struct WatchState {
    files: BTreeSet<PathBuf>,
    last_change: Option<Instant>,
}

/// Watches the files' parent directories, because editors often save by replacing the file.
pub struct Watcher {
    os_watcher: Option<RecommendedWatcher>,
    shared: Arc<Mutex<WatchState>>,
    requested_paths: Vec<PathBuf>,
    directories: BTreeSet<PathBuf>,
}

impl Watcher {
    pub fn new(context: &egui::Context) -> Self {
        let shared = Arc::<Mutex<WatchState>>::default();
        let (context, state) = (context.clone(), Arc::clone(&shared));
        let os_watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if let (Ok(event), Ok(mut state)) = (event, state.lock())
                    && !event.kind.is_access()
                    && event.paths.iter().any(|path| state.files.contains(path))
                {
                    state.last_change = Some(Instant::now());
                    context.request_repaint_after(DEBOUNCE_DELAY);
                }
            });
        let os_watcher = os_watcher
            .inspect_err(|error| {
                _ = writeln!(io::stderr(), "warning: changed files will not be reloaded: {error}")
            })
            .ok();
        Self { os_watcher, shared, requested_paths: Vec::new(), directories: BTreeSet::new() }
    }

    pub fn set_watched_files(&mut self, files: Vec<&Path>) {
        let Some(os_watcher) = self.os_watcher.as_mut().filter(|_| self.requested_paths != files)
        else {
            return;
        };
        self.requested_paths = files.iter().map(|&file| file.into()).collect();
        // Events report paths under canonical directories.
        let canonical_paths = files
            .iter()
            .filter_map(|file| Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?)));
        let files: BTreeSet<_> = canonical_paths.collect();
        let directories: BTreeSet<_> =
            files.iter().filter_map(|file| Some(file.parent()?.to_owned())).collect();
        // Ignore errors: a deleted directory cannot be watched and has nothing to reload.
        self.directories
            .difference(&directories)
            .for_each(|directory| drop(os_watcher.unwatch(directory)));
        directories
            .difference(&self.directories)
            .for_each(|directory| drop(os_watcher.watch(directory, RecursiveMode::NonRecursive)));
        self.directories = directories;
        if let Ok(mut shared) = self.shared.lock() {
            shared.files = files;
        }
    }

    pub fn poll_change(&mut self, context: &egui::Context) -> bool {
        let Ok(mut shared) = self.shared.lock() else { return false };
        let is_debounced =
            shared.last_change.take_if(|change| change.elapsed() >= DEBOUNCE_DELAY).is_some();
        if shared.last_change.is_some() {
            context.request_repaint_after(DEBOUNCE_DELAY / 2);
        }
        is_debounced
    }
}
