//! The shadow catcher under the objects.

use serde::{Deserialize, Serialize};

/// What is drawn under the objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Ground {
    /// A transparent plane that shows the objects' soft shadow
    Shadow,
    /// Nothing
    None,
}
