//! Programs that must not compile.

use scl_check::Script;

use crate::support::{FIRST_CODE_LINE, Repository, script};

#[track_caller]
fn assert_rejected(source: &str, expected: &str) {
    let error = Repository::new(source).compile().err();
    let matches = error.as_ref().is_some_and(|error| error.message.contains(expected));
    assert!(matches, "{source:.600}\nexpected {expected:?}, got {error:?}");
}

fn numbered(count: usize, template: &str) -> String {
    (0..count).map(|number| template.replace('#', &number.to_string())).collect()
}

#[test]
fn bad_sections() {
    for (source, expected) in [
        ("", "ENVIRONMENT section is missing"),
        ("EXIT\n", "expected `ENVIRONMENT`"),
        ("CODE\nENVIRONMENT\n", "in the order"),
        ("ENVIRONMENT\nDESCRIPTION 'x'\nCODE\nDEFINITIONS\n", "in the order"),
        ("ENVIRONMENT\nDESCRIPTION 'x'\n", "CODE section is missing"),
        ("ENVIRONMENT\nMODE HTTP\nCODE\n", "needs a DESCRIPTION"),
        ("ENVIRONMENT\nDESCRIPTION 'x'\nDESCRIPTION 'y'\nCODE\n", "given twice"),
        ("ENVIRONMENT\nDESCRIPTION 'x'\nWAIT UNIT HOURS\nCODE\n", "SECONDS or MILLISECONDS"),
        ("\u{feff}ENVIRONMENT\n", "not plain ASCII"),
    ] {
        assert_rejected(source, expected);
    }
}

#[test]
fn bad_definitions() {
    for (definitions, expected) in [
        ("INTEGER N", "declared twice"),
        ("CONSTANT t = 1", "declared twice"),
        ("INTEGER status", "is a keyword"),
        ("INTEGER a2345678901234567", "longer than 16"),
        ("INTEGER a__b", "doubled"),
        ("INTEGER a_", "ends in"),
        ("INTEGER a, b", "a scope or FILE"),
        ("INTEGER a, LOCAL, SCRIPT", "two scopes"),
        ("INTEGER a (9 - 1)", "range is empty"),
        ("INTEGER a ('x')", "type mismatch"),
        ("INTEGER a[0]", "no elements"),
        ("CHARACTER*65536 a", "from 1 to 65535"),
        ("CHARACTER*2 a ('abc')", "does not fit"),
        ("CHARACTER*9 a, FILE = 'absent'", "cannot read Data/absent.fvr"),
        ("CONSTANT c = 2147483648", "not a 32-bit integer"),
        ("INCLUDE '../MAIN.htp'", "not a plain file name"),
        ("SET n = 1", "expected INTEGER"),
    ] {
        assert_rejected(&script(definitions, ""), expected);
    }
}

#[test]
fn bad_code() {
    for (code, expected) in [
        ("! caf\u{e9}", "not plain ASCII"),
        ("SET s = 'open", "not closed"),
        ("SET s = 'a~b'", "written `~~`"),
        ("SET s = 'a^b'", "written `~^`"),
        ("SET s = '~<1FF>'", "unknown escape"),
        ("SET s = 'a' 'b'", "expected the end"),
        ("SET s = 'a' &", "ends in a continuation"),
        ("SET s = 'a' &\n\n'b'", "empty line"),
        ("SET n = n-1", "`n-1` is not declared"),
        ("SET n = s", "type mismatch"),
        ("SET s = 'a' + n", "type mismatch"),
        ("SET s = s - 'a'", "not supported"),
        ("SET t = 1", "not a variable"),
        ("SET s = ~EXTRACT(n + 1, 1, s)", "cannot be an expression"),
        ("SET n = ~LOCATE('a', ~LTRIM(s))", "not as an argument"),
        ("SET n = ~LENGTH(s) * 2", "only with `+` and `-`"),
        ("SET n = 1 + ~LOCATE('a', s), CASE_BLIND", "stands alone"),
        ("SET s = ~UPPER(s)", "not a character function"),
        ("IF (~LOCATE('a', s) = 1) THEN\nENDIF", "only in SET"),
        ("IF (n + 1 = 2) THEN\nENDIF", "cannot be an expression"),
        ("IF (n = 1 AND i = 2) THEN\nENDIF", "expected `)`"),
        ("IF (n = s) THEN\nENDIF", "type mismatch"),
        ("IF (n CONTAINS 1) THEN\nENDIF", "need strings"),
        ("IF (n = 1) THEN", "no ENDIF"),
        ("IF (n = 1) THEN\nELSE\nELSE\nENDIF", "after ELSE"),
        ("DO i = 1, 2\nENDIF", "ENDIF without IF"),
        ("GOTO l\nDO i = 1, 2\nl:\nENDDO", "enters a DO loop"),
        ("l:\nL:", "defined twice"),
        ("l: EXIT", "expected the end"),
        ("l:\nSUBROUTINE a\nGOTO l\nEND SUBROUTINE", "no label `l`"),
        ("SUBROUTINE a\nEND SUBROUTINE\nEXIT", "before the subroutines"),
        ("SUBROUTINE a", "no END SUBROUTINE"),
        ("CALL a\nSUBROUTINE a [n]\nEND SUBROUTINE", "takes 1 values, not 0"),
        ("CALL a [s]\nSUBROUTINE a [n]\nEND SUBROUTINE", "type mismatch"),
        ("CALL absent", "not declared"),
        ("RETURN", "outside a subroutine"),
        ("SET n = 1\nENTRY [s]", "first command"),
        ("START TEST-CASE 'a'\nSTART TEST-CASE 'b'", "cannot nest"),
        ("START TEST_CASE 'a'", "TIMER or TEST-CASE"),
        ("FAIL TEST-CASE", "outside a test case"),
        ("NEXT n", "no values"),
        ("ACQUIRE MUTEX 'a b'", "only letters"),
        ("REPORT 'a' + s", "expected the end"),
        ("NOTE 'a'", "not a supported command"),
        ("PUT URI s ON 1 HEADER s", "GET, POST or HEAD"),
        ("GET URI s ON 1", "expected `HEADER`"),
        ("GET URI s ON 1 HEADER s, BODY s", "only POST"),
        ("POST URI s ON 1 HEADER s, BODY s, WITH {s}", "in the order"),
        ("GET URI s ON 1 HEADER s, RETURNING CODE n, RETURNING STATUS i", "in the order"),
        ("GET URI ~EXTRACT(0, 1, s) ON 1 HEADER s", "only in SET"),
        ("LOAD RESPONSE_INFO BODY ON 1 INTO n", "type mismatch"),
    ] {
        assert_rejected(&script("", code), expected);
    }
}

#[test]
fn each_limit_is_reached_but_not_passed() {
    fn literal(name: &str, bytes: usize) -> String {
        let full_lines = format!("'{}' &\n", "x".repeat(100)).repeat(bytes / 100);
        format!("CONSTANT {name} = &\n{full_lines}'{}'\n", "x".repeat(bytes % 100))
    }
    fn check(limit: usize, expected: &str, source: impl Fn(usize) -> String) {
        assert_eq!(Repository::new(&source(limit)).compile().err(), None);
        assert_rejected(&source(limit + 1), expected);
    }
    check(132, "the limit is 132", |n| script("", &format!("{}\r", "!".repeat(n))));
    check(65535, "more than 65535 bytes", |n| script(&literal("c", n), ""));
    check(128 * 1024 - 120_004, "128 KB", |n| {
        script(&(literal("a", 60_000) + &literal("b", 60_000) + &literal("c", n)), "")
    });
    check(8000 - 4, "8000 variables", |n| script(&numbered(n, "INTEGER v#\n"), ""));
    check(1020 - 1, "1020 timers", |n| script(&numbered(n, "TIMER t#\n"), ""));
    check(255, "255 subroutines", |n| script("", &numbered(n, "SUBROUTINE a#\nEND SUBROUTINE\n")));
    check(255, "255 labels", |n| script("", &numbered(n, "l#:\n")));
    check(100, "deeper than 100", |n| script("", &("IF (n = 0) THEN\n".repeat(n) + &"ENDIF\n".repeat(n))));
    check(8 - 1, "8 parameters", |n| {
        script(&numbered(n, "INTEGER v#\n"), &format!("ENTRY [{}n]", numbered(n, "v#, ")))
    });
}

#[test]
fn errors_name_their_file_and_line() {
    let place = |repository: Repository| {
        let error = repository.compile().unwrap_err();
        format!("{}:{}", error.file, error.line)
    };
    let continued = Repository::new(&script("", "SET n = 1 + &\nabsent"));
    assert_eq!(place(continued), format!("Scripts/MAIN.htp:{}", FIRST_CODE_LINE + 1));

    let including = || Repository::new(&script("", "INCLUDE 'a.inc'"));
    let file = "Scripts/Include/a.inc";
    assert_eq!(place(including().with(file, "\nSET n = s\n")), format!("{file}:2"));
    assert_eq!(place(including().with(file, "INCLUDE 'a.inc'\n")), format!("{file}:1"));

    for rows in ["ab\nabc\n", "ab\n\nab\n", "ab\n\u{e9}\n"] {
        let pooled = Repository::new(&script("CHARACTER*2 p, FILE = 'p'", ""));
        assert_eq!(place(pooled.with("Data/p.fvr", rows)), "Data/p.fvr:2");
    }
}

#[test]
fn a_script_name_follows_the_rules_for_names() {
    let repository = Repository::new("").with("Scripts/1st.htp", &script("", ""));
    let error = Script::compile(&repository.0, "1st").unwrap_err();
    assert!(error.message.contains("does not start with a letter"), "{error}");
}
