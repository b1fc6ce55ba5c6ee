//! The target for libFuzzer. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").expect("READER names a reader"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(loadsmith_fuzz::read(&READER, bytes)));
