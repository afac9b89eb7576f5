//! A PMD file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| inei_fuzz::load_and_draw("a.pmd", bytes, "a.pmd"));
