//! A caller-owned cache of loaded assets.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use foldhash::HashMap;
use inei_scene::Panorama;

use crate::{
    diagnostics::Diagnostics,
    images::ImageCache,
    obj::Obj,
    request::{LoadedModel, ModelRequest},
};

/// A cache of models and images, keyed by path and load options.
///
/// Use it with one [`Source`](crate::Source) only. It does not detect modified or new files: call
/// [`clear`](Self::clear) to invalidate it.
#[derive(Default)]
pub struct Cache {
    pub(crate) models: Mutex<HashMap<ModelRequest, Arc<LoadedModel>>>,
    pub(crate) images: ImageCache,
    pub(crate) panoramas: Mutex<HashMap<PathBuf, Arc<Panorama>>>,
    /// Parsed OBJ files whose material libraries or textures have not been fetched yet.
    pub(crate) pending_objs: Mutex<HashMap<PathBuf, (Obj, Diagnostics)>>,
}

impl Cache {
    /// Removes all entries.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
