use super::*;

const SHOP: &str = include_str!("../../tests/formats/session-1.json");

/// The changes after replacing texts in the stored session, and then editing it.
fn after(replacements: &[(&str, &str)], edit: impl Fn(&mut TestCase)) -> Vec<String> {
    let compact = serde_json::from_str::<serde_json::Value>(SHOP).unwrap().to_string();
    let text = replacements.iter().fold(compact.clone(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let [old, mut new]: [Session; 2] = [compact, text].map(|text| serde_json::from_str(&text).unwrap());
    edit(&mut new.test_cases[0]);
    changes(&old, &new)
        .iter()
        .map(|change| format!("{:?} {} ({})", change.kind, change.what, change.places.len()))
        .collect()
}

#[test]
fn names_of_variables_hashes_and_the_browser_are_no_changes() {
    let replacements = [
        ("location_2", "location_9"),
        ("shop.css", "shop.3f9a1c2e.css"),
        ("shop.js", "shop.js?ver=6.4.2"),
        ("/static/logo.svg", "/static/v1735689600/logo.svg"),
        ("Chrome/", "Chrome/1"),
        ("127.0.0.1:18200", "staging.test"),
    ];
    assert_eq!(after(&replacements, |_| {}), [""; 0]);
    let stamped = |hash: &str, token: &str| {
        let text = SHOP.replace("shop.js", &format!("shop-{hash}.js")).replace("\"exp\"", &format!("\"{token}\""));
        serde_json::from_str(&text).unwrap()
    };
    assert!(changes(&stamped("BxKq-ZpL", "52ed67e0ac"), &stamped("Dw_xYzQa", "a81f00c3d9")).is_empty());
}

#[test]
fn each_kind_of_change_in_a_request_is_listed_once() {
    for (old, new, expected) in [
        (r#""form_token""#, r#""csrf""#, "Renamed form field `form_token` to `csrf` (4)"),
        (r#""/carts/""#, r#""/carts?id=""#, "Moved `id` from the path to the query (1)"),
        (r#"["exp"]"#, r#"["fast"]"#, r#"Changed form field `delivery` from "exp" to "fast" (1)"#),
        (r#"{\"product\":101,"#, r#"{\"product\":101,\"count\":1,"#, r#"Added JSON value `$.count`: "1" (1)"#),
        ("/api/cart", "/api/basket", "Changed the address from POST /api/cart to POST /api/basket (1)"),
        (
            r#"{"header":"location"}"#,
            r#"{"header":"link"}"#,
            r#"Changed the source of the value in the path from <header "location", cut after "/orders/""#,
        ),
    ] {
        let found = after(&[(old, new)], |_| {});
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{found:?}");
    }
    assert_eq!(
        after(&[("shop.css", "theme.css")], |_| {}),
        ["Removed static file /static/shop.css (1)", "Added static file /static/theme.css (1)"]
    );
}

#[test]
fn actions_and_requests_come_go_and_move() {
    assert_eq!(
        after(&[], |case| drop(case.steps.pop())),
        [r#"Removed action "Sign out" (POST /logout, GET /login) (1)"#]
    );
    assert_eq!(
        after(&[], |case| case.steps[2..=6].rotate_left(1)),
        [r#"Moved action "Search" to after "Place order" (1)"#]
    );
    assert_eq!(after(&[(r#""Search""#, r#""Find""#)], |_| {}), [r#"Renamed action "Search" to "Find" (1)"#]);
    let with_call = |case: &mut TestCase| {
        let requests = &mut case.actions_mut().nth(2).unwrap().requests;
        requests.insert(
            0,
            crate::session::Request { name: "GET /hints".into(), extract: Vec::new(), ..requests[0].clone() },
        );
    };
    let list = |ids: &str| {
        serde_json::from_str(&SHOP.replace(r#""/products/101""#, &format!(r#""/products/101?{ids}""#))).unwrap()
    };
    assert!(changes(&list("id=4&id=5"), &list("id=6&id=5&id=7")).is_empty());
    assert_eq!(after(&[], with_call), ["Added request GET /hints (1)"]);
}

#[test]
fn a_stamp_in_a_query_is_incidental_and_one_in_a_path_is_not() {
    let with = |file: &str, host: &str| {
        serde_json::from_str::<Session>(&SHOP.replace("shop.css", file).replace("127.0.0.1", host)).unwrap()
    };
    let old = with("shop.css?v=1.2&t=1735689600", "a.test");
    for (file, is_incidental) in
        [("shop.css?v=1.3&t=1735689777", true), ("shop.3f9a1c2e.css?v=1.2&t=1735689600", false)]
    {
        let mut new = with(file, "b.test");
        adopt_incidentals(&old, &mut new);
        assert_eq!(new == old, is_incidental, "{file}");
    }
}

#[test]
fn calls_to_one_address_may_come_in_any_order() {
    let with_calls = |routes: [&str; 2]| {
        let mut session: Session = serde_json::from_str(SHOP).unwrap();
        let requests = &mut session.test_cases[0].actions_mut().next().unwrap().requests;
        for route in routes {
            let mut call = crate::session::Request {
                role: crate::session::Role::Call,
                extract: Vec::new(),
                ..requests[0].clone()
            };
            call.url.push_str(&format!("?route={route}"));
            requests.push(call);
        }
        session
    };
    assert!(changes(&with_calls(["tags", "users"]), &with_calls(["users", "tags"])).is_empty());
}

#[test]
fn a_file_that_only_some_replays_fetched_is_no_change() {
    let [old, new] = [SHOP, &SHOP.replace("logo.svg", "badge.svg")].map(|text| serde_json::from_str(text).unwrap());
    let replay = |path: &str| {
        let exchange = serde_json::json!({"started": 0, "connection": 1, "method": "GET", "url": format!("http://a.test{path}"), "headers": []});
        crate::infer::recording("T", vec![serde_json::from_value(exchange).unwrap()])
    };
    let count =
        |paths: [&str; 2]| changes_given(&old, &new, || occasional([&paths.map(replay).into()].into_iter())).len();
    assert_eq!([count(["/", "/static/badge.svg"]), count(["/static/badge.svg"; 2])], [1, 2]);
}
