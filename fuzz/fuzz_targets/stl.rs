//! An STL file, text or binary.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.stl", bytes, "a.stl"));
