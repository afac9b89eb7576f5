//! A ZIP archive, including its entry names and contents.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.zip", bytes, "a.zip"));
