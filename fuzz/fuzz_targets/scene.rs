//! A scene file, with a valid model.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.toml", bytes, "a.toml"));
