//! Each kind of trouble gives one clear error and the right exit code, and loses nothing.

use crate::support::{JOURNEY, Ran, USERS, Work, server::Server};

#[test]
fn trouble_gives_one_error_and_leaves_earlier_output_whole() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.convert_shop(&server.url, &[]).exits(0);
    let before = work.files("out", &[]);
    let check = |ran: Ran, code: i32, text: &str| {
        let ran = ran.exits(code).says(text);
        assert_eq!(ran.stderr.matches(['×']).count() + ran.stderr.matches("\n  x ").count(), 1, "{}", ran.stderr);
        assert!(work.files("out", &["failures"]) == before, "{text}");
    };
    let convert = || work.loadsmith(&["convert", "test.side", "--out", "out", "--wait", "1"]);

    work.write("test.side", "{\"tests\": [\n  {\"name\": \"a\",, }");
    check(convert(), 2, "test.side: key must be a string at line 2 column 16");

    work.script(&server.url, &[&[["open", "/", ""], ["customClick", "id=a", ""]]]);
    check(convert(), 2, "test \"Test 1\", step 2: unknown command `customClick`");

    work.script(&server.url, &[&[["open", "/", ""], ["click", "id=absent", ""]]]);
    check(
        convert().says("screenshot: out/failures/test_1.png"),
        1,
        "step 2 (click absent): no element matches `absent`",
    );
    assert!(std::fs::read(work.path("out/failures/test_1.png")).unwrap().starts_with(b"\x89PNG"));

    work.script(&server.url, &[&[["open", "/", ""], ["assertText", "css=h1", "Welcome"]]]);
    check(convert(), 1, "step 2 (assertText h1): expected \"Welcome\" but found \"Sign in\"");

    work.write("users.csv", "username,pasword,address,message\na,b,c,d\n");
    check(
        work.loadsmith(&["convert", JOURNEY, "--data", "users.csv", "--out", "out"]),
        2,
        "users.csv has no column `password`",
    );

    let down = Server::shop().0.url;
    check(work.convert_shop(&down, &[]), 1, "step 1 (Open the shop): cannot reach 127.0.0.1");
    check(work.loadsmith(&["verify", "out", "--base-url", &down]), 1, "cannot reach 127.0.0.1");

    let without_driver = work
        .command(&["convert", JOURNEY, "--data", USERS, "--out", "out"])
        .env("PATH", "")
        .env_remove("LOADSMITH_DRIVER")
        .output();
    check(without_driver.unwrap().into(), 2, "chromedriver was not found");

    check(work.convert_shop(&server.url, &["--target", "gatling"]), 2, "there is no target `gatling`");
}

#[test]
fn an_edited_file_needs_force_and_the_users_files_stay() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    let quickly = ["--replays", "1", "--no-verify"];
    work.convert_shop(&server.url, &quickly).exits(0);
    for file in ["out/jmeter/plan.jmx", "out/jmeter/notes.txt", "out/loadsmith.toml"] {
        work.write(file, "# mine");
    }

    work.convert_shop(&server.url, &quickly).exits(2).says("plan.jmx").says("--force");
    work.loadsmith(&["render", "out"]).exits(2);
    assert_eq!(work.read("out/jmeter/plan.jmx"), "# mine");

    work.loadsmith(&["render", "out", "--force"]).exits(0);
    assert!(work.read("out/jmeter/plan.jmx").starts_with("<?xml"));
    assert_eq!([work.read("out/jmeter/notes.txt"), work.read("out/loadsmith.toml")], ["# mine", "# mine"]);
}

#[test]
fn a_failed_test_leaves_the_others_written_but_never_over_good_output() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    work.script(&server.url, &[&[["open", "/login", ""]], &[["open", "/", ""], ["assertTitle", "Other", ""]]]);
    let convert =
        |more: &[&str]| work.loadsmith(&[&["convert", "test.side", "--out", "out", "--wait", "0"], more].concat());

    convert(&[]).exits(1).says("Wrote out/jmeter/plan.jmx (not proven, and marked as failed)");
    assert!(
        work.read("out/jmeter/plan.jmx").contains("NOT PROVEN") && !work.read("out/session.json").contains("Test 2")
    );

    convert(&["--test", "Test 1"]).exits(0);
    let proven = work.read("out/jmeter/plan.jmx");
    convert(&[]).exits(1).says("Wrote out/unproven/jmeter/plan.jmx");
    assert_eq!(work.read("out/jmeter/plan.jmx"), proven);

    convert(&["--test", "Test 1"]).exits(0);
    assert!(!work.path("out/unproven").exists());
}

#[test]
fn a_stored_session_is_checked_before_it_becomes_code() {
    let work = Work::new();
    let session = include_str!("../formats/session-1.json");
    work.write("out/session.json", session);
    work.loadsmith(&["render", "out"]).exits(0);

    work.write("out/session.json", session.replace("\"order_id\"", "\"a'); evil('\""));
    work.loadsmith(&["render", "out"]).exits(2).says("must be a lower-case letter");

    work.write("out/session.json", session.replacen("\"version\": 1", "\"version\": 99", 1));
    work.loadsmith(&["render", "out"]).exits(2).says("update loadsmith");
}

#[test]
fn doctor_says_what_is_missing_and_how_to_get_it() {
    let work = Work::new();
    let programs = work.loadsmith(&["doctor", "--json"]).exits(0).json();
    assert!(programs["programs"][3]["version"].as_str().unwrap() >= "5.5");

    let bare = work.command(&["doctor"]).env_clear().env("PATH", "").output().unwrap();
    Ran::from(bare).exits(2).says("apt-get install chromium-driver").says("JMETER_HOME");

    work.write("apps/Google/Chrome/Application/chrome.exe", "");
    let mut off_the_path = work.command(&["doctor", "--json"]);
    off_the_path.env_clear().env("PATH", "").env("ProgramFiles", work.path("apps"));
    let found = Ran::from(off_the_path.output().unwrap()).json();
    assert!(found["programs"][0]["path"].as_str().unwrap().ends_with("chrome.exe"));
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let work = Work::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ran = work.loadsmith(&["completions", shell]).exits(0).says("from-recordings");
        assert!(!ran.stdout.contains('\u{fffd}'));
    }
    work.loadsmith(&["man", "pages"]).exits(0);
    assert!(work.read("pages/loadsmith.1").contains("convert"));
    assert!(work.read("pages/loadsmith-convert.1").contains(r"\-\-from\-recordings"));
}
