//! `inei._native`: immutable value types and the native entry points.
//!
//! The Python classes in `python/inei` hold the mutable state and validate types and array shapes.
//! This crate's locks are acquired only while holding the GIL, so none is held at a fork.

mod camera;
mod command;
mod conversions;
mod error;
mod image;
mod interrupt;
mod light;
mod load;
mod material;
mod render;
mod renderer_pool;
mod shape;
mod world;

use pyo3::prelude::*;

/// The native extension module of inei. Use the public API in `inei` instead.
#[pymodule(gil_used = true)]
mod _native {
    use std::num::NonZeroUsize;

    use super::*;

    #[pymodule_export]
    use crate::{
        camera::{check_lens, pose_of},
        command::{ClusterWorker, command, dataset, run_worker},
        error::Error,
        image::{Image, encode_png, save},
        light::Light,
        load::load,
        material::Material,
        render::Stage,
        renderer_pool::Renderers,
        shape::Shape,
        world::World,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const LARGEST: f64 = inei::formats::limits::LARGEST_NUMBER;

    #[pyfunction]
    fn set_threads(threads: usize) {
        inei::set_threads(NonZeroUsize::new(threads));
    }
}
