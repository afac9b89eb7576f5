//! The errors that end the viewer.

/// The reason why the viewer could not start or continue.
#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    /// The input file could not be loaded.
    #[error(transparent)]
    Load(#[from] inei::Error),
    /// The window could not be created.
    #[error(
        "cannot open a window: {cause}\nA window needs a display and a Vulkan or OpenGL driver. `inei render` needs neither."
    )]
    Open {
        /// The window library's message.
        cause: String,
    },
    /// The GPU devices of consecutive windows failed.
    #[error("the window's device failed {failure_count} times in a row: {cause}")]
    RepeatedDeviceFailure {
        /// The number of consecutive failures.
        failure_count: u32,
        /// The message of the last failure.
        cause: String,
    },
}
