//! Loads files that the tests write themselves, through the public API.

mod archives;
mod corpus;
mod corruption;
mod environment;
mod exporters;
mod geometry;
mod gltf;
mod images;
mod inputs;
mod limits;
mod materials;
mod mmd;
mod name_search;
mod obj;
mod path_resolution;
mod ply;
mod scene_file;
mod seeded;
mod stl;
mod support;
mod textures;
