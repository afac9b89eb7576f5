//! The material library of a valid OBJ file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.mtl", bytes, "a.obj"));
