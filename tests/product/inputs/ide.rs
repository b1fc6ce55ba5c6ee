//! Selenium IDE's flow, windows, mouse and suites.

use axum::Router;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{page, targets};
use crate::support::{USERS, Work, engines::Engine, server::Server};

const ONCE: [&str; 7] = ["convert", "test.side", "--out", "out", "--replays", "1", "--no-verify"];

fn commands(rows: &[[&str; 3]]) -> Vec<Value> {
    rows.iter().map(|[command, target, value]| json!({"command": command, "target": target, "value": value})).collect()
}

#[test]
fn branches_and_loops_take_their_rounds_and_the_steps_know_their_pass() {
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(""))));
    let main = [
        ["times", "2", ""],
        ["times", "2", ""],
        ["run", "Test 2", ""],
        ["end", "", ""],
        ["end", "", ""],
        ["storeJson", r#"[{"n": "a"}, {"n": "b"}, {"n": "c"}]"#, "items"],
        ["forEach", "items", "item"],
        ["if", "${item}.n === 'a'", ""],
        ["open", "/if", ""],
        ["elseIf", "'${item.n}' === 'b'", ""],
        ["open", "/else-if", ""],
        ["else", "", ""],
        ["open", "/else-${item.n}", ""],
        ["end", "", ""],
        ["end", "", ""],
        ["executeScript", "return 0", "i"],
        ["do", "", ""],
        ["executeScript", "return ${i} + 1", "i"],
        ["repeatIf", "${i} < 3", ""],
        ["while", "${i} > 1", ""],
        ["open", "/while-${i}", ""],
        ["executeScript", "return ${i} - 1", "i"],
        ["end", "", ""],
    ];
    work.script(&server.url, &[&main, &[["open", "/module", ""]]]);

    let summary = work.loadsmith(&[&ONCE[..], &["--json"]].concat()).exits(0).json();

    assert_eq!(targets(&server), "/module /module /module /module /if /else-if /else-c /while-3 /while-2");
    assert_eq!(summary["test_cases"].as_array().unwrap().len(), 1);
    let recording: Value = serde_json::from_str(&work.read("out/.recordings/test-0001-replay-01.json")).unwrap();
    let place = |step: &Value| format!("{}/{}/{}", step["module"], step["pass"]["first_step"], step["pass"]["number"]);
    let places = recording["steps"].as_array().unwrap()[1..7].iter().map(place).join(" ");
    assert_eq!(places, r#""Test 2"/0/0 "Test 2"/0/1 "Test 2"/0/1 null/null/null null/5/0 null/5/1"#);

    work.script(&server.url, &[&[["open", "/", ""], ["while", "true", "3"], ["end", "", ""]]]);
    work.loadsmith(&ONCE).exits(1).says("step 2 (while): the loop has taken 3 rounds");
}

#[test]
fn windows_dragging_and_fallback_targets() {
    let home = r#"<body style=margin:0><a href=/popup target=_blank>Open</a>
        <p id=ball draggable=true ondragstart="event.dataTransfer.setData('text', 'x')">Ball</p>
        <p id=goal ondragover=event.preventDefault() ondrop="event.preventDefault(); this.textContent = 'dropped'">Goal</p>
        <div id=pad style="position: absolute; top: 200px; left: 50px; width: 200px; height: 100px"></div><script>
        for (const type of ['mousedown', 'mouseup', 'mouseout'])
            pad.addEventListener(type, event => document.title = type == 'mouseout' ? type : `${type} ${event.offsetX},${event.offsetY}`)</script>"#;
    let popup = "<button class=go onclick=\"fetch('/pressed').then(() => document.title = 'done')\">Go</button><button>Other</button>";
    let server = Server::start(Router::new().route("/", page(home)).fallback(page(popup)));
    let mut steps = commands(&[
        ["open", "/", ""],
        ["storeWindowHandle", "root", ""],
        ["click", "linkText=Open", ""],
        ["selectWindow", "handle=${popup}", ""],
        ["waitForElementPresent", "css=.go", "30000"],
        ["click", "id=generated-417", ""],
        ["waitForTitle", "done", ""],
        ["close", "", ""],
        ["selectWindow", "handle=${root}", ""],
        ["mouseDownAt", "id=pad", "10,20"],
        ["assertTitle", "mousedown 10,20", ""],
        ["mouseMoveAt", "id=pad", "20,20"],
        ["mouseUpAt", "id=pad", "30,40"],
        ["assertTitle", "mouseup 30,40", ""],
        ["mouseOut", "id=pad", ""],
        ["assertTitle", "mouseout", ""],
        ["dragAndDropToObject", "id=ball", "id=goal"],
        ["waitForText", "id=goal", "dropped"],
    ]);
    (steps[2]["opensWindow"], steps[2]["windowHandleName"]) = (json!(true), json!("popup"));
    steps[5]["targets"] = json!([["id=generated-417", "id"], ["css=button", "css:finder"], ["css=.go", "css"]]);
    let work = Work::new();
    work.write("test.side", json!({"url": server.url, "tests": [{"name": "T", "commands": steps}]}).to_string());

    work.loadsmith(&ONCE).exits(0).says("step 6 (click generated-417) found its element by the fallback `.go`");

    assert_eq!(targets(&server), "/ /popup /pressed");
}

#[test]
fn a_value_that_the_script_makes_up_becomes_a_generator() {
    let form = "<form method=post action=/join><input name=email><button>Join</button></form>";
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(form))));
    let made_up = ["executeScript", "return 'ann' + Math.floor(1e8 + Math.random() * 9e8)", "name"];
    work.script(
        &server.url,
        &[&[["open", "/", ""], made_up, ["type", "name=email", "${name}@a.test"], ["click", "css=button", ""]]],
    );

    work.loadsmith(&["convert", "test.side", "--out", "out"]).exits(0);

    let sent = server.take_received().into_iter().filter(|request| request.method == "POST").map(|post| post.text());
    let shape = regex::Regex::new(r"^email=ann\d{9}%40a\.test$").unwrap();
    assert_eq!(sent.filter(|body| shape.is_match(body)).unique().count(), 4);
}

#[test]
fn a_suite_with_a_shared_login_is_replayed_in_parallel_as_different_users() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    let login = [
        ["open", "/login", ""],
        ["type", "id=username", "${username}"],
        ["type", "id=password", "${password}"],
        ["click", "css=#login button", ""],
        ["assertText", "id=user", "${username}"],
    ];
    let searches = ["copper", "kettle", "tea"].map(|word| format!("/search?q={word}"));
    let tests = searches.iter().map(|search| [["run", "Test 1", ""], ["open", search.as_str(), ""]]).collect_vec();
    work.script(&server.url, &[&login, &tests[0], &tests[1], &tests[2]]);

    let arguments = ["convert", "test.side", "--data", USERS, "--out", "out", "--parallel", "2", "--json"];
    let summary = work.loadsmith(&[&arguments[..], &Engine::TARGETS].concat()).exits(0).json();

    let outline = |case: &Value| format!("{} {} {}", case["name"], case["replay_rows"], case["writes"]);
    assert_eq!(
        summary["test_cases"].as_array().unwrap().iter().map(outline).collect_vec(),
        [r#""Test 2" [1,2] ["POST /login"]"#, r#""Test 3" [3,4] ["POST /login"]"#, r#""Test 4" [1,2] ["POST /login"]"#]
    );
    let (plan, locustfile) = (work.read("out/jmeter/plan.jmx"), work.read("out/locust/locustfile.py"));
    let scripts =
        work.files("out/opensta/Scripts", &[]).into_values().map(|file| String::from_utf8_lossy(&file).into_owned());
    let in_opensta = scripts.filter(|script| script.contains("POST /login")).count();
    assert_eq!(
        [plan.matches("testname=\"POST /login\"").count(), locustfile.matches("\"POST /login\"").count(), in_opensta],
        [1; 3]
    );
    let pictures = |replay| {
        work.read(&format!("out/.recordings/test-0001-replay-0{replay}.json")).matches("\"screenshot\"").count()
    };
    assert!(pictures(1) == 0 && pictures(2) >= 3);
}
