//! The `scl-check` command.

use std::process::Command;

use crate::support::{Repository, script};

#[test]
fn the_exit_code_is_the_worst_verdict() {
    let failing = script("", "START TEST-CASE 'doomed'\nFAIL TEST-CASE\nEND TEST-CASE");
    let repository = Repository::new(&script("", "WAIT 1"))
        .with("Scripts/FAILS.htp", &failing)
        .with("Scripts/BROKEN.htp", &script("", "SET x = 1"));
    for (arguments, code, printed) in [
        ("--script MAIN --users 2 --loops 3 --think", 0, "wait 6ms"),
        ("--script FAILS", 1, "test case failed: doomed"),
        ("--script FAILS --compile-only", 0, "FAILS: compiles"),
        ("", 2, "Scripts/BROKEN.htp:12: `x` is not declared"),
        ("--users 0", 2, "usage:"),
    ] {
        let output = Command::new(env!("CARGO_BIN_EXE_scl-check"))
            .arg(&repository.0)
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {text}");
        assert!(text.contains(printed), "{arguments}: {text}");
    }
}
