use itertools::Itertools;

use super::*;
use crate::session::{Action, Origin, Resource};

fn shop() -> Session {
    Session::from_json("", include_str!("../../tests/formats/session-1.json")).unwrap()
}

fn decided(mut session: Session, settings: &str) -> Result<Session, String> {
    let outcome = Config::from_toml("t", settings).and_then(|config| apply(&config, &mut session));
    outcome.map(|_| session).map_err(|error| format!("{}; {}", error.message, error.help.unwrap_or_default()))
}

fn action<'a>(session: &'a Session, name: &str) -> &'a Action {
    session.test_cases[0].actions().find(|action| action.name == name).unwrap()
}

#[test]
fn an_entry_follows_its_step_when_others_are_inserted_or_moved_and_is_never_stored() {
    let settings = r#"
        headers = { X-Test = "$${x} ${username}" }
        step = [{ step = "Place order", name = "Checkout", think = "9s", contains = ["On its way"], headers = { referer = "r" } }]
        test_case = [{ name = "Order a kettle", loop_from = "Search", end_from = "Checkout" }]"#;
    let mut moved = shop();
    let steps = &mut moved.test_cases[0].steps;
    steps.insert(2, steps[0].clone());
    for session in [shop(), moved] {
        let changed = decided(session.clone(), settings).unwrap();
        let checkout = action(&changed, "Checkout");
        assert_eq!((checkout.think, checkout.phase), (Some(Duration::from_secs(9)), Phase::End));
        let [post, page] = &checkout.requests[..] else { panic!() };
        assert_eq!(["X-Test", "Referer"].map(|name| post.header(name).unwrap().described()), ["${x} <username>", "r"]);
        assert_eq!((post.checks.len(), page.checks.last().unwrap().text.described()), (0, "On its way".into()));
        assert_eq!(changed.without_decisions(), session);
        assert_eq!(decided(changed.clone(), settings).unwrap(), changed);
    }
}

#[test]
fn an_entry_that_matches_nothing_names_the_nearest() {
    for (settings, nearest) in [
        (r#"test_case = [{ name = "Buy a kettle" }]"#, "Order a kettle"),
        (r#"step = [{ step = "Order" }]"#, "Place order"),
        (r#"step = [{ test_case = "Kettle", step = "Search" }]"#, "Order a kettle"),
        (r#"step = [{ step = "Place order", request = "POST /order" }]"#, "POST /orders"),
        (r#"step = [{ step = "Search", after = "Signin" }]"#, "Sign in"),
        (r#"urls = { drop = ["/static/shop.scss"] }"#, "/static/shop.css"),
        (r#"hosts = { drop = ["127.0.0.2"] }"#, "127.0.0.1:18200"),
        (r#"headers = { A = "${user}" }"#, "${username}"),
    ] {
        let message = decided(shop(), settings).unwrap_err();
        assert!(message.starts_with("t, line 1: ") && message.ends_with(&format!("\"{nearest}\"?")), "{message}");
    }
    let mut partial = Session { partial: true, ..shop() };
    let notices = apply(&Config::from_toml("t", "[[test_case]]\nname = 'Gone'").unwrap(), &mut partial).unwrap();
    assert!(notices[0].contains("no test case \"Gone\""));
}

#[test]
fn namesakes_must_be_told_apart() {
    let mut session = shop();
    for (action, name) in session.test_cases[0].actions_mut().skip(3).zip(["click", "click (2)", "click (3)"]) {
        action.name = name.into();
    }
    let chosen = |keys: &str| {
        let session = decided(session.clone(), &format!("step = [{{ name = 'It', {keys} }}]"))?;
        Ok::<_, String>(action(&session, "It").requests[0].name.clone())
    };
    assert!(chosen("step = 'click'").unwrap_err().contains("several steps"));
    assert_eq!(chosen("step = 'click', after = 'Search'").unwrap(), "GET /products/101");
    assert_eq!(chosen("step = 'click', request = 'POST /api/cart'").unwrap(), "POST /api/cart");
    assert_eq!(chosen("step = 'click (1)'").unwrap(), "GET /products/101");
}

#[test]
fn hosts_and_urls_are_dropped_unless_kept_or_needed() {
    let mut session = shop();
    session.origins.push(Origin { name: "cdn".into(), url: "https://cdn.shop.test".into() });
    let page = &mut session.test_cases[0].actions_mut().next().unwrap().requests[1];
    let url = serde_json::from_str(r#"[{"origin": "cdn"}, "/a.woff2?v=1"]"#).unwrap();
    page.resources.push(Resource { url, ..page.resources[0].clone() });
    let left = |settings: &str| {
        let session = decided(session.clone(), settings).unwrap();
        let files = session.test_cases[0].requests().flat_map(|request| &request.resources);
        let files = files.map(|file| file.url.outline().replace("/static/", "")).join(" ");
        (files, session.origins.len(), session.test_cases[0].steps.len())
    };
    assert_eq!(left("hosts.drop = ['*.shop.test']"), ("icon.svg logo.svg shop.css shop.js".into(), 1, 9));
    assert_eq!(left("urls = { drop = ['/static/*', '*.woff2'], keep = ['*.js'] }"), ("shop.js".into(), 1, 9));
    assert_eq!(left("urls.drop = ['GET 127.0.0.1/static/*', '*shop*']"), ("/a.woff2?v=1".into(), 2, 9));
    assert_eq!(left("step = [{ step = 'Sign out', drop = true }]").2, 8);
    let on_dropped = "urls.drop = ['/search']\nstep = [{ step = 'Search', contains = ['Results'] }]";
    assert!(decided(session.clone(), on_dropped).unwrap_err().contains("would have no effect"));
    assert!(decided(session, "urls.drop = ['POST /api/*']").unwrap_err().contains("supplies `cart_id`"));
}

#[test]
fn a_persons_pause_is_the_think_time_unless_the_tester_sets_one() {
    let mut session = shop();
    session.test_cases[0].actions_mut().for_each(|action| action.pause_ms = Some(700));
    let think =
        |settings| action(&decided(session.clone(), settings).unwrap(), "Search").think.map(|time| time.as_millis());
    assert_eq!(think(""), Some(700));
    assert_eq!(think("workload.think = '1s'"), None);
    assert_eq!(think("workload.think = '1s'\nstep = [{ step = 'Search', think = '2s' }]"), Some(2000));
}
