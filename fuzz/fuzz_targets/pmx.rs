//! A PMX file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.pmx", bytes, "a.pmx"));
