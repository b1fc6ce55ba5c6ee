//! The seeds must be read, and what the fuzzer once found must not panic.

use std::fs;

#[test]
fn seeds_are_read_and_findings_stay_fixed() {
    let mut count = 0;
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus")).unwrap().map(Result::unwrap) {
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            let outcome = loadsmith_fuzz::read(&folder.file_name().to_string_lossy(), &fs::read(file.path()).unwrap());
            let is_seed = file.file_name().to_string_lossy().starts_with("seed");
            assert!(!is_seed || outcome.is_ok(), "{}: {outcome:?}", file.path().display());
            count += 1;
        }
    }
    assert!(count >= 6);
}
