//! Suites and other programs that are recorded as they run.

use axum::Router;
use itertools::Itertools;
use serde_json::Value;

use super::{page, sample, targets};
use crate::support::{Ran, USERS, Work, engines::jmeter, server::Server};

fn convert(work: &Work, url: &str, options: &[&str], command: &[&str]) -> Ran {
    let mut command = work.command(&[&["convert", "--out", "out", "--json"], options, &["--"], command].concat());
    let ran = command.env("SHOP_URL", url).env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap().into();
    work.assert_nothing_is_left();
    ran
}

fn names(ran: &Ran) -> String {
    ran.json()["test_cases"].as_array().unwrap().iter().map(|case| case["name"].as_str().unwrap()).join(", ")
}

fn action_names(work: &Work, case: usize) -> String {
    let session: Value = serde_json::from_str(&work.read("out/session.json")).unwrap();
    let steps = session["test_cases"][case]["steps"].as_array().unwrap();
    steps.iter().filter_map(|step| step["action"]["name"].as_str()).join(", ")
}

#[test]
fn a_selenium_suite_is_bound_to_the_data_and_one_test_can_be_recorded_again() {
    let (work, (server, _), (other, shop)) = (Work::new(), Server::shop(), Server::shop());
    work.write("test_shop.py", std::fs::read(sample("suite/test_shop.py")).unwrap());

    let ran = convert(&work, &server.url, &["--data", USERS], &["pytest"]).exits(0);

    assert_eq!((names(&ran).as_str(), ran.json()["standing"].as_str()), ("test_order, test_search", Some("proven")));
    jmeter(&work.path("out"), &["users=2", "loops=4", &format!("base_url={}", other.url)]).all_pass();
    let orders = shop.orders();
    let address = |order: &sample_shop::Order| {
        crate::shop::rows().iter().any(|row| row[..2] == [order.user.clone(), order.address.clone()])
    };
    assert!(orders.iter().all(address) && orders.iter().map(|order| &order.user).all_unique());
    assert_eq!(
        orders
            .iter()
            .map(|order| &order.messages[0])
            .filter(|text| text.len() == "Parcel ".len() + 36)
            .unique()
            .count(),
        4
    );

    work.write("test_shop.py", work.read("test_shop.py").replace("\"kettle\"", "\"teapot\""));
    let again = ["--data", USERS, "--test", "test_search", "--no-verify"];
    assert_eq!(
        names(&convert(&work, &server.url, &again, &["pytest", "-k", "search"]).exits(0)),
        "test_order, test_search"
    );
    assert!(work.read("out/data/users.csv").contains("teapot"));
}

#[test]
fn tests_in_one_browser_are_split_at_markers_and_a_failed_one_is_listed() {
    let (work, (server, _)) = (Work::new(), Server::shop());
    let suite = r##"
import os, pytest, urllib.request
from selenium import webdriver
SHOP = os.environ["SHOP_URL"]

@pytest.fixture(scope="session")
def shared():
    with webdriver.Remote(os.environ["LOADSMITH_WEBDRIVER"], options=webdriver.ChromeOptions()) as driver:
        driver.implicitly_wait(30)
        yield driver

@pytest.fixture
def page(shared, request):
    shared.execute_script("// test: " + request.node.name)
    return shared

def test_sign_in(page):
    page.get(SHOP + "/login")
    page.find_element("id", "username").send_keys("user01")
    for key in "Maple1river":
        page.find_element("id", "password").send_keys(key)
    page.find_element("css selector", "#login button").click()
    page.find_element("id", "user")

def test_broken(page):
    page.get(SHOP + "/search?q=broken")
    assert False

def test_search(page):
    urllib.request.urlopen(SHOP + "/static/shop.css").read()
    page.add_cookie({"name": "theme", "value": "dark"})
    page.execute_script("// action: Look for tea")
    page.get(SHOP + "/search?q=tea")
    assert page.find_element("id", "user").text == "user01"
"##;
    work.write("test_shared.py", suite);

    let ran = convert(&work, &server.url, &[], &["pytest"]).exits(1);

    let ran = ran
        .says("test \"test_broken\" failed in run 1")
        .says("GET /static/shop.css outside the browser")
        .says("added the cookie `theme`");
    assert_eq!(
        (names(&ran).as_str(), ran.json()["problems"].as_array().unwrap().len()),
        ("test_search, test_sign_in", 1)
    );
    assert!(action_names(&work, 0).ends_with("Look for tea"));
    assert!(work.read("out/data/data.csv").contains("user01,Maple1river"));
}

#[test]
fn sessions_side_by_side_are_paired_by_content() {
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(""))));
    // Both browsers are open at once, and they change places in the second run.
    let suite = r#"
import os, pathlib
from selenium import webdriver

def test_two():
    names = ["pears", "plums"] if pathlib.Path("ran").exists() else ["plums", "pears"]
    pathlib.Path("ran").touch()
    url = os.environ["LOADSMITH_WEBDRIVER"]
    drivers = [webdriver.Remote(url, options=webdriver.ChromeOptions()) for _ in names]
    for path in ["", "/basket"]:
        for driver, name in zip(drivers, names):
            driver.get(os.environ["SHOP_URL"] + "/" + name + path)
"#;
    work.write("test_two.py", suite);

    let ran = convert(&work, &server.url, &[], &["env", "-u", "PYTEST_ADDOPTS", "pytest"]).exits(0);

    assert_eq!(names(&ran), "Journey to /pears/basket, Journey to /plums/basket");
    assert!(targets(&server).ends_with("/pears/basket /plums /plums/basket /plums /plums/basket"));
}

#[test]
fn any_other_program_gets_the_proxy_and_its_authority() {
    let (work, server) = (Work::new(), Server::start(Router::new().fallback(page(""))));
    let (secure, certificate) = server.add_tls();
    work.write("ca.pem", certificate);
    work.write("rows.csv", "name\nAnnabel\nBertram\nCarlotta\n");
    let script = r#"set -e
        curl -s "$LOADSMITH_MARKER?test=Greeting&action=Look"; curl -sf "$SHOP_URL/a"; curl -sf "$SHOP_URL/b"
        curl -s "$LOADSMITH_MARKER?action=Say+hello"; curl -sf "$SHOP_URL/hello" -d who=Annabel"#;

    let ran = convert(&work, &secure, &["--data", "rows.csv", "--ca-file", "ca.pem"], &["sh", "-c", script]).exits(0);

    assert_eq!([names(&ran), action_names(&work, 0)], ["Greeting", "Look, Say hello"]);
    let posts = server.take_received().into_iter().filter(|request| request.method == "POST");
    assert_eq!(posts.map(|post| post.text()).join(" "), "who=Annabel who=Annabel who=Carlotta who=Bertram");
}

#[test]
fn seeing_no_browser_is_an_error_that_says_why() {
    let work = Work::new();
    convert(&work, "", &[], &["true"]).exits(1).says("true started no browser through loadsmith").says("driver's path");
    convert(&work, "", &[], &["false"]).exits(1).says("false ended with exit status: 1 before");
    convert(&work, "", &[], &["no-such-runner"]).exits(2).says("there is no program `no-such-runner`");
    assert!(!work.path("out").exists());
}
