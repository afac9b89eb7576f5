//! SIGINT and SIGTERM handling.

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

/// Installs a handler for SIGINT and SIGTERM that removes temporary files, then performs the
/// signal's default action.
pub fn install_cleanup_handler() {
    // If the thread cannot be spawned, the default handlers remain.
    _ = std::thread::Builder::new().spawn(|| {
        for signal in Signals::new([SIGINT, SIGTERM]).iter_mut().flatten() {
            inei::remove_temporary_files();
            _ = emulate_default_handler(signal);
        }
    });
}
