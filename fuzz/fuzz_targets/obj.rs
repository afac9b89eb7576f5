//! An OBJ file, with a valid material library.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.obj", bytes, "a.obj"));
