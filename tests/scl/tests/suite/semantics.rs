//! What scripts do, apart from HTTP.

use std::time::{Duration, Instant};

use scl_check::Options;

use crate::support::{FIRST_CODE_LINE, Repository, assert_run_error, play, reports, script};

#[test]
fn integer_expressions() {
    for (expression, expected) in [
        ("2 + 3 * 4", "20"),
        ("2 + (3 * 4)", "14"),
        ("-7 / 2", "-3"),
        ("13 % 5 | 8 & 10 ^ 3", "9"),
        ("-2147483648", "-2147483648"),
        ("~LOCATE('ab', 'aaab') + 10", "12"),
        ("~LOCATE('B', 'abc')", "-1"),
        ("~LOCATE('c', '')", "-1"),
        ("~LOCATE('B', 'abc'), CASE_BLIND", "1"),
        ("~LOCATE('~<0FF>', '^@~<FF>~<0FF>')", "2"),
        ("~LENGTH('~<CR>^J~~') - 1", "2"),
    ] {
        assert_eq!(reports("", &format!("SET n = {expression}\nREPORT n")), [expected]);
    }
}

#[test]
fn text_expressions() {
    for (expression, expected) in [
        ("'a' & ! note\n\"b!\" -\n+ 'c'", "ab!c"),
        ("'~<22>~^~~^I~<FF>~<C3>~<a9>\\'", "\"^~\t\u{c}\u{e9}\\"),
        ("~EXTRACT(1, 99, 'abc') + ~EXTRACT(0, 0, 'x')", "bc"),
        ("~LEFTSTR(2, 'abc') + ~RIGHTSTR(1, 'xyz') + ~LTRIM('  q ')", "abzq "),
    ] {
        assert_eq!(reports("", &format!("SET s = {expression}\nREPORT s")), [expected]);
    }
}

#[test]
fn set_cuts_off_and_copies() {
    let code = "SET c = 'abcdef'\nREPORT c\nSET c = 'ab'\nSET s = c\nSET c = c + '-' + c\n\
                SET one = c\nREPORT c, ' ', s, ' ', one";
    assert_eq!(reports("CHARACTER*4 c\nCHARACTER one", code), ["abcd", "ab-a ab a"]);
}

#[test]
fn conditions() {
    for (condition, expected) in [
        ("(1 = 1) OR (1 = 2) AND (1 = 2)", "no"),
        ("(1 = 1) OR ((1 = 2) AND (1 = 2))", "yes"),
        ("NOT (1 = 2) AND (-1 < 0) AND (2 >= 2) AND (2 <= 2) AND (3 > 2)", "yes"),
        ("('a' <> 'A') AND ('a' <> 'a ')", "yes"),
        ("('a' = 'A', CASE_BLIND)", "yes"),
        ("('abc' CONTAINS 'B')", "no"),
        ("('abc' NOT_CONTAINS 'B', CASE_BLIND)", "no"),
    ] {
        let code = format!("IF (n = 1) THEN\nELSEIF {condition} THEN\nREPORT 'yes'\nELSE\nREPORT 'no'\nENDIF");
        assert_eq!(reports("", &code), [expected], "{condition}");
    }
}

#[test]
fn loops_and_arrays() {
    let code = "DO i = 0, 2\nSET a[i] = i * 10\nENDDO\nDO i = 3, 0, -2\nREPORT a[i]\nENDDO\n\
                DO i = 1, 0\nREPORT 'never'\nENDDO";
    assert_eq!(reports("INTEGER a[0:3]", code), ["0", "10"]);
}

#[test]
fn run_time_errors() {
    for (code, expected) in [
        ("SET n = 2147483647 + 1", "overflow"),
        ("SET n = 1 % n", "division by zero"),
        ("SET s = ~EXTRACT(3, 1, 'abc')", "outside a text of 3"),
        ("SET s = ~EXTRACT(0, 0, s)", "outside a text of 0"),
        ("SET s = ~EXTRACT(0, -1, 'a')", "negative"),
        ("SET s = ~RIGHTSTR(2, 'a')", "exceeds"),
        ("SET n = ~LOCATE(s, 'a')", "is empty"),
        ("SET n = a[n]", "outside the array"),
        ("SET s = '1x'\nCONVERT s TO n", "cannot convert"),
        ("SET n = 2\nDO i = 1, n\nSET n = 3\nENDDO", "changed inside"),
        ("END TIMER t", "not running"),
        ("START TIMER t\nSTART TIMER t", "already running"),
        ("RELEASE MUTEX 'm'", "does not hold"),
        ("ACQUIRE MUTEX 'm'\nACQUIRE LOCAL MUTEX 'm'", "already holds"),
        ("DISCONNECT ALL\nDISCONNECT FROM 1", "not open"),
        ("l:\nSTART TEST-CASE 'a'\nGOTO l\nEND TEST-CASE", "cannot nest"),
        ("ON ERROR GOTO l\nl:\nGOTO l", "runaway"),
        ("ON ERROR GOTO l\nl:\nSET n = 1 / n", "runaway"),
    ] {
        assert_run_error("INTEGER a[2]", code, expected);
    }
}

#[test]
fn calls_copy_values_in_and_nest_ten_deep() {
    let code = "SET big = 'mine'\nCALL a [big, 7]\nREPORT big, s, n\n\
                SUBROUTINE a [s, n]\nSET s = s + '!'\nRETURN\nSET n = 0\nEND SUBROUTINE";
    assert_eq!(reports("", code), ["minemine!7"]);

    let recursive = "CALL a\nREPORT n\nSUBROUTINE a\nSET n = n + 1\n\
                     IF (n < depth) THEN\nCALL a\nENDIF\nEND SUBROUTINE";
    assert_eq!(reports("CONSTANT depth = 10", recursive), ["10"]);
    assert_run_error("CONSTANT depth = 11", recursive, "deeper than 10");
}

#[test]
fn on_error_unwinds_to_the_routine_that_set_it() {
    let code = "ON ERROR GOTO l\nCALL a\nCALL b\nREPORT 'skipped'\nl:\nLOG 'handled'\n\
                SUBROUTINE a\nON ERROR GOTO l\nl:\nEND SUBROUTINE\n\
                SUBROUTINE b\nSET n = 1 / 0\nEND SUBROUTINE";
    let outcome = play("", code);
    assert!(outcome.failures().is_empty() && outcome.reports.is_empty(), "{outcome:?}");
    assert_eq!(outcome.logs, ["handled"]);
    let lines: Vec<_> = outcome.trapped.iter().map(|error| error.line).collect();
    assert_eq!(lines, [FIRST_CODE_LINE + 11]);
}

#[test]
fn an_untrapped_error_ends_the_user() {
    let outcome = Repository::new(&script("", "REPORT 'once'\nSET n = 1 / 0")).play(1, 3);
    assert_eq!(outcome.reports, ["once"]);
    let expected = format!("Scripts/MAIN.htp:{}: division by zero", FIRST_CODE_LINE + 1);
    assert_eq!(outcome.failures(), [expected]);
}

#[test]
fn test_cases() {
    let code = "START TEST-CASE 'a'\nEND TEST-CASE\n\
                START TEST-CASE 'b'\nFAIL TEST-CASE\nREPORT 'skipped'\nEND TEST-CASE\n\
                START TEST-CASE 'c'\nPASS TEST-CASE GOTO l\nEND TEST-CASE\nREPORT 'skipped'\nl:\n\
                START TEST-CASE 'unfinished'\nEXIT\nEND TEST-CASE";
    let outcome = play("", code);
    assert_eq!(outcome.passed, ["a", "c"]);
    assert_eq!(outcome.failed, ["b", "unfinished"]);
    assert!(outcome.reports.is_empty());
}

#[test]
fn values_wrap_rewind_and_vary() {
    let code = "DO i = 1, 4\nNEXT w\nNEXT r\nREPORT w, r\nENDDO\nRESET r\nNEXT r\nREPORT r";
    let definitions = "CHARACTER w ('a', 'b')\nINTEGER r (-1 - 1)";
    assert_eq!(reports(definitions, code), ["a-1", "b0", "a1", "b-1", "-1"]);

    let mut drawn = reports(definitions, "DO i = 1, 200\nGENERATE r\nREPORT r\nENDDO");
    drawn.sort();
    drawn.dedup();
    assert_eq!(drawn, ["-1", "0", "1"]);
}

#[test]
fn conversions() {
    let code = "SET n = 255\nCONVERT n TO s, RADIX=16\nCONVERT s TO i, RADIX=16\nREPORT s, i\n\
                CONVERT s TO i, ON ERROR GOTO l\nREPORT 'skipped'\nl:\n\
                BUILD AUTHENTICATION BLOB FOR BASIC FROM USER 'Aladdin' &\n\
                PASSWORD 'open sesame' DOMAIN '' INTO s\nREPORT s\n\
                LOAD DATE INTO s\nLOAD TIME INTO big\nSET n = ~LENGTH(s) + ~LENGTH(big)\nREPORT n";
    assert_eq!(reports("", code), ["FF255", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==", "19"]);
}

#[test]
fn scopes_outlive_a_run_or_not() {
    let last_report = |exit: &str| {
        let definitions = "INTEGER th, THREAD\nINTEGER sc, SCRIPT\nINTEGER gl, GLOBAL";
        let code = format!(
            "SET n = n + 1\nSET th = th + 1\nSET sc = sc + 1\nSET gl = gl + 1\n\
             REPORT n, th, sc, gl\n{exit}"
        );
        Repository::new(&script(definitions, &code)).play(1, 3).reports.pop().unwrap()
    };
    assert_eq!(last_report("EXIT 0, KEEPALIVE"), "1333");
    assert_eq!(last_report("EXIT"), "1313");
}

#[test]
fn users_share_a_pool_under_a_mutex_that_exit_releases() {
    let code = "ACQUIRE TEST-WIDE MUTEX 'm'\nNEXT row\nREPORT row\nEXIT, KEEPALIVE";
    let mut rows = Repository::new(&script("INTEGER row, FILE = 'rows', SCRIPT", code))
        .with("Data/rows.fvr", "1\r\n2\r\n3\r\n4\r\n5\r\n")
        .play(3, 2)
        .reports;
    rows.sort();
    assert_eq!(rows, ["1", "1", "2", "3", "4", "5"]);
}

#[test]
fn includes_paste_definitions_and_subroutines() {
    let outcome = Repository::new(&script("INCLUDE 'd.inc'", "CALL greet\nINCLUDE 's.inc'"))
        .with("Scripts/Include/d.inc", "CONSTANT hello = 'hi'\n")
        .with("Scripts/Include/s.inc", "subroutine GREET\nreport HELLO\nend subroutine\n")
        .play(1, 1);
    assert_eq!(outcome.reports, ["hi"]);
}

#[test]
fn waits_add_up_and_sleep_only_when_asked() {
    assert_eq!(play("", "WAIT 3600000\nWAIT 5").waited, Duration::from_millis(3_600_005));

    let compiled = Repository::new(&script("", "WAIT 50")).compile().unwrap();
    let started = Instant::now();
    compiled.play(&Options { think: true, ..Options::default() });
    assert!(started.elapsed() >= Duration::from_millis(50));
}

#[test]
fn a_full_variable_can_be_encoded_byte_by_byte() {
    let code = "SET big = 'az'\nDO i = 1, 15\nSET big = big + big\nENDDO\n\
                DO i = 0, 65534\nSET s = ~EXTRACT(i, 1, big)\nSET n = ~LOCATE(s, 'abz')\n\
                SET out = out + ~EXTRACT(n, 1, 'ABZ')\nENDDO\n\
                SET n = ~LENGTH(out)\nSET s = ~RIGHTSTR(3, out)\nREPORT n, s";
    assert_eq!(reports("CHARACTER*65535 out", code), ["65535AZA"]);
}
