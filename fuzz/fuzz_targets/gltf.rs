//! A glTF file, as JSON or as GLB.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.glb", bytes, "a.glb"));
