//! The thread pool that runs all of inei's parallel work.
//!
//! Rayon's global pool cannot be rebuilt, and deadlocks in a forked child, which has no worker
//! threads.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The configured thread count. 0 means one thread per core.
static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// A linked-list node that holds one process's pool. A forked child appends its own node and never
/// locks its parent's, whose mutex may have been held at the fork.
struct ProcessPool {
    process_id: u32,
    pool: Mutex<Option<Arc<ThreadPool>>>,
    child: OnceLock<Box<ProcessPool>>,
}

static ROOT_POOL: OnceLock<Box<ProcessPool>> = OnceLock::new();

fn lock_process_pool() -> MutexGuard<'static, Option<Arc<ThreadPool>>> {
    let process_id = std::process::id();
    let create_node =
        || Box::new(ProcessPool { process_id, pool: Mutex::default(), child: OnceLock::new() });
    let mut node = ROOT_POOL.get_or_init(create_node);
    while node.process_id != process_id || node.child.get().is_some() {
        node = node.child.get_or_init(create_node);
    }
    node.pool.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets the thread count for subsequent loading and rendering; `None` means one per core. Output is
/// byte-identical for any thread count.
pub fn set_threads(thread_count: Option<NonZeroUsize>) {
    THREAD_COUNT.store(thread_count.map_or(0, NonZeroUsize::get), Ordering::Relaxed);
    if !cfg!(target_family = "wasm") {
        *lock_process_pool() = None;
    }
}

/// Runs `task` in inei's thread pool and returns its result.
pub fn run<T: Send>(task: impl FnOnce() -> T + Send) -> T {
    match get_or_create_pool() {
        Some(pool) => pool.install(task),
        // If threads cannot be spawned, rayon runs on the calling thread.
        None => task(),
    }
}

/// Spawns `task` in inei's thread pool without waiting for it.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    match get_or_create_pool() {
        Some(pool) => pool.spawn(task),
        None => task(),
    }
}

fn get_or_create_pool() -> Option<Arc<ThreadPool>> {
    if cfg!(target_family = "wasm") {
        return None;
    }
    let mut pool = lock_process_pool();
    if pool.is_none() {
        let builder = ThreadPoolBuilder::new().num_threads(THREAD_COUNT.load(Ordering::Relaxed));
        #[cfg(target_os = "linux")]
        let builder = {
            let parent_core = rustix::thread::sched_getcpu();
            builder.start_handler(move |thread_index| {
                _ = migrate_to_distinct_core(parent_core, thread_index)
            })
        };
        *pool = Some(Arc::new(builder.build().ok()?));
    }
    pool.clone()
}

/// Linux often starts two threads on one core, and load balancing takes longer than rendering a
/// frame. Pins the thread to the allowed core at offset `thread_index` from `parent_core`, then
/// restores its affinity mask.
#[cfg(target_os = "linux")]
fn migrate_to_distinct_core(parent_core: usize, thread_index: usize) -> rustix::io::Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let (allowed, mut target_set) = (sched_getaffinity(None)?, CpuSet::new());
    let cores = (0..CpuSet::MAX_CPU).map(|offset| (parent_core + offset) % CpuSet::MAX_CPU);
    let cores: Vec<_> = cores.filter(|&core| allowed.is_set(core)).collect();
    cores.iter().cycle().nth(thread_index).into_iter().for_each(|&core| target_set.set(core));
    sched_setaffinity(None, &target_set)?;
    // Yield so that threads queued on this core can migrate too.
    std::thread::yield_now();
    sched_setaffinity(None, &allowed)
}
