//! Where each value comes from, and how it is encoded for where it goes.

use super::*;

#[test]
fn a_token_goes_from_any_source_to_any_sink() {
    let sources: [fn(&str) -> Message; 10] = [
        |token| html(format!("<meta name=\"key\" content=\"{}\">", xml(token))),
        |token| html(format!("<input value='other' name=a><input value='{}' name=key>", xml(token))),
        |token| {
            html(format!(
                "<script>var settings = {{key: {}, other: \"x\"}}</script>",
                json!(token).to_string().replace('/', "\\/")
            ))
        },
        |token| html(format!("<div data-state=\"{}\"></div>", xml(&json!({"key": token}).to_string()))),
        |token| html(format!("<a href=\"/next?page=2&amp;key={}&amp;z=1\">next</a>", url(token))),
        |token| html(format!("<span id=\"key\">{}</span>", xml(token))),
        |token| message("", "application/json", json!({"data": {"other": 1, "key": token}})),
        |token| message("", "application/json", json!({"next": format!("/a/{}/b", url(token))})),
        |token| message("", "text/xml", format!("<reply><key>{}</key></reply>", xml(token))),
        |token| with_header(html("."), "x-key", token),
    ];
    let sinks: [fn(&str) -> Message; 9] = [
        |token| to(&format!("/use/{}/now", url(token))),
        |token| to(&format!("/use?a=%7e&key={}", url(token))),
        |token| to(&format!("/use?next={}", url(&format!("/back?key={}", url(token))))),
        |token| with_header(to("/use"), "authorization", &format!("Bearer {token}")),
        |token| message("/use", "application/x-www-form-urlencoded", format!("a=1&key={}", url(token))),
        |token| {
            message(
                "/use",
                "application/x-www-form-urlencoded",
                format!("data={}", url(&json!({"key": token}).to_string())),
            )
        },
        |token| {
            message("/use", "application/json", json!({"list": [1, {"key": token}], "big": 12345678901234567890u64}))
        },
        |token| message("/use", "text/xml", format!("<call key=\"{}\"><a>1</a></call>", xml(token))),
        |token| message("/use", "text/plain", format!("use {token} now")),
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for ((from, source), (into, sink)) in sources.iter().enumerate().cartesian_product(sinks.iter().enumerate()) {
        let mut word = || (0..20).map(|_| random.alphanumeric()).collect::<String>();
        let tokens = [word(), word(), format!("{}+/&\"<=", word())];
        let app = |replay: usize| {
            vec![("GET", to("/"), 200, source(&tokens[replay])), ("POST", sink(&tokens[replay]), 200, html("ok"))]
        };
        assert_predicts(&format!("source {from}, sink {into}"), &app);
    }
}

#[test]
fn data_is_encoded_for_its_place_although_the_samples_need_nothing() {
    let sinks: [fn(&str) -> Message; 6] = [
        |title| {
            message(
                "/use",
                "application/json",
                json!({"query": format!("mutation {{ add(title: {}) }}", json!(title))}),
            )
        },
        |title| to(&format!("/find/{}", url(title))),
        |title| message("/use", "application/json", json!({"html": format!("<p>{title}</p>")})),
        |title| message("/use", "text/xml", format!("<title>{}</title>", xml(title))),
        |title| with_header(to("/use"), "x-state", &BASE64_STANDARD.encode(json!({"title": title}).to_string())),
        |title| {
            with_header(
                to("/use"),
                "authorization",
                &format!("Basic {}", BASE64_STANDARD.encode(format!("me:{title}"))),
            )
        },
    ];
    for (index, sink) in sinks.iter().enumerate() {
        assert_predicts(&format!("sink {index}"), &|replay| {
            vec![("GET", to("/"), 200, html(".")), ("POST", sink(TITLES[replay]), 200, html("ok"))]
        });
    }
}

#[test]
fn counters_that_move_in_step_do_not_stand_in_for_the_users_own_id() {
    assert_predicts("own write", &|replay| {
        let (id, total) = [(3, 3), (4, 4), (71, 90)][replay];
        vec![
            ("GET", to("/"), 200, html(".")),
            ("POST", to("/tickets"), 200, message("", "application/json", json!({"total": total, "id": id}))),
            ("GET", to("/list"), 200, html(format!("<p>{total} total</p><a href=\"/tickets/{total}\">newest</a>"))),
            ("POST", to(&format!("/tickets/{id}/close?page=1")), 200, html("ok")),
        ]
    });
}

#[test]
fn the_users_own_row_is_picked_from_a_list_that_others_change() {
    let rows = |replay: usize| {
        [
            vec![(7, TITLES[0])],
            vec![(8, TITLES[1]), (7, TITLES[0])],
            vec![(12, "Theirs"), (11, TITLES[2]), (8, TITLES[1])],
        ][replay]
            .clone()
    };
    let table = |replay| {
        html(format!(
            "<table>{}</table>",
            rows(replay).iter().map(|(id, title)| format!("<tr><td>{}<td><button data-id={id}>", xml(title))).join("")
        ))
    };
    let list = |replay| {
        message(
            "",
            "application/json",
            json!({"items": rows(replay).iter().map(|(id, title)| json!({"id": id, "title": title})).collect_vec()}),
        )
    };
    for (name, listing) in [("table", &table as &dyn Fn(usize) -> Message), ("JSON", &list)] {
        assert_predicts(name, &|replay| {
            let delete = to(&format!("/items/{}", [7, 8, 11][replay]));
            vec![
                ("GET", to("/"), 200, html(".")),
                ("GET", to("/items"), 200, listing(replay)),
                ("DELETE", delete, 200, html("ok")),
            ]
        });
    }
}

#[test]
fn a_prefilled_field_is_read_from_its_form_although_the_replays_agree() {
    assert_predicts("form", &|replay| {
        let version = ["1", "1", "5 & 6"][replay];
        let forms = format!(
            "<form action=/search><input name=version value=9></form><form method=post action=/save><input value=\"{}\" type=hidden name=version></form>",
            xml(version)
        );
        vec![
            ("GET", to("/"), 200, html(forms)),
            (
                "POST",
                message("/save", "application/x-www-form-urlencoded", format!("version={}", url(version))),
                200,
                html("ok"),
            ),
        ]
    });
}

#[test]
fn an_id_that_moves_in_step_with_another_objects_comes_from_its_own_place() {
    assert_predicts("echo", &|replay| {
        let (owner, task, version, plan) = [(1, 1, 1, "free"), (2, 2, 1, "free"), (7, 31, 3, "p\"ro")][replay];
        let object = json!({"owner": {"id": owner}, "id": task, "version": version, "plan": plan});
        vec![
            ("GET", to("/"), 200, html(".")),
            ("POST", to("/session"), 200, with_header(html("."), "location", &format!("/users/{owner}"))),
            ("GET", to("/newest"), 200, message("", "application/json", &object)),
            ("PUT", message("/tasks", "application/json", &object), 200, html("ok")),
        ]
    });
    assert_predicts("header", &|replay| {
        let (order, permit) = [(1, 1), (2, 2), (7, 31)][replay];
        vec![
            ("GET", to("/"), 200, html(".")),
            ("POST", to("/orders"), 200, message("", "application/json", json!({"id": order}))),
            ("POST", to(&format!("/orders/{order}/pay")), 200, html("ok")),
            ("GET", to("/permits/context"), 200, with_header(html("."), "link", &format!("</help?grant={permit}>"))),
            ("GET", to(&format!("/permits/{permit}/view")), 200, html("ok")),
        ]
    });
    assert_predicts("link", &|replay| {
        let (user, post) = [(1, 1), (2, 2), (7, 31)][replay];
        vec![
            ("GET", to("/"), 200, html(format!("<a href=\"/posts/{post}\">Open</a>"))),
            ("POST", to("/session"), 200, with_header(html("."), "location", &format!("/users/{user}"))),
            ("GET", to(&format!("/posts/{post}")), 200, html("ok")),
        ]
    });
}

#[test]
fn a_users_own_counter_is_read_although_every_replay_got_the_first() {
    assert_predicts("counter", &|replay| {
        let number = [1, 1, 2][replay];
        vec![
            ("GET", to("/"), 200, html(".")),
            ("POST", to("/orders"), 200, message("", "application/json", json!({"rev": 1, "number": number}))),
            ("POST", to(&format!("/orders/{number}/confirm")), 200, html("ok")),
        ]
    });
}

#[test]
fn an_item_is_picked_by_its_name_or_from_the_end_of_a_growing_list() {
    let then_delete = |listing: Message, id: usize| {
        vec![("GET", to("/"), 200, listing), ("DELETE", to(&format!("/items/{id}")), 200, html("ok"))]
    };
    assert_predicts("name", &|replay| {
        let mut items = [json!({"id": 10 + replay, "name": "Inbox"}), json!({"id": 20 + replay, "name": "Work"})];
        items.rotate_left(replay / 2);
        then_delete(message("", "application/json", json!({"items": items})), 20 + replay)
    });
    assert_predicts("last", &|replay| {
        let rows = (500..502 + replay * 2)
            .map(|id| format!("<li><b>{}</b><a href=\"/items/{id}\">x</a>", xml(TITLES[replay])));
        then_delete(
            html(rows.chain(["<li><b>Theirs</b><a href=\"/items/9\">x</a>".to_owned()]).join("")),
            501 + replay * 2,
        )
    });
}

#[test]
fn a_box_that_is_ticked_only_for_another_user_is_sent_for_that_user() {
    let page = |checked: &str| {
        html(format!(
            "<form method=post action=/save><input name=a value=1><input type=checkbox name=sms {checked}></form>"
        ))
    };
    assert_predicts("box", &|replay| {
        let (checked, body) = if replay == 2 { ("checked", "a=1&sms=on") } else { ("", "a=1") };
        vec![
            ("GET", to("/"), 200, page(checked)),
            ("POST", message("/save", "application/x-www-form-urlencoded", body), 200, html("ok")),
        ]
    });
}

#[test]
fn a_value_inside_percent_encoded_text_is_decoded_although_the_samples_need_nothing() {
    let in_script = |packed: String| html(format!("<script>var state = '{packed}';</script>"));
    let places: [&dyn Fn(&str) -> Message; 4] = [
        &|token| {
            let mut inputs = [("other", "Qm2Xv9Lk4Rt8Zp"), ("mark", token)].map(|(name, value)| {
                format!("<input value=\"v2%7C{}%7Cweb\" name=\"{name}\" type=\"hidden\">", url(value))
            });
            inputs.rotate_left(usize::from(token.contains('+')));
            message("", "application/json", json!({"html": inputs.concat()}))
        },
        &|token| in_script(url(&json!({"ref": token}).to_string())),
        &|token| in_script(url(&url(&json!({"ref": token}).to_string()))),
        &|token| message("", "application/x-www-form-urlencoded", format!("guard=ref-{}-main&a=1", url(token))),
    ];
    for place in places {
        assert_predicts("escaped", &|replay| {
            let token = ["YeZoK4Z94NbkTYWA3KFn", "l3UbaFyI66Z8YfnhSVsp", "aCIdoFC+UUCt97/ngww=="][replay];
            vec![
                ("GET", to("/"), 200, place(token)),
                ("POST", message("/save", "text/plain", format!("MARK {token}\n")), 200, html("ok")),
            ]
        });
    }
}

#[test]
fn a_percent_encoded_line_does_not_end_at_a_mark_that_the_encoding_leaves() {
    assert_predicts("line", &|replay| {
        let text = ["Quiet lantern qgfnz", "Narrow ladder vzlll", "O'Neil (and) sons"][replay];
        let line = format!("cursor: {}\nother: 1\n", text.replace(' ', "%20"));
        vec![
            ("GET", to("/"), 200, message("", "text/plain", line)),
            ("POST", message("/save", "application/json", json!({"cursor": text})), 200, html("ok")),
        ]
    });
}

#[test]
fn damaged_traffic_never_panics_and_is_reproduced_when_constant() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = [
        "a",
        "1",
        "é",
        "%",
        "%4",
        "%C3",
        "&",
        "=",
        "?",
        "/",
        "#",
        "\"",
        "\\",
        "\\u12",
        "{",
        "}",
        "[",
        "]",
        ":",
        ",",
        "<a>",
        " ",
        "+",
        "YWJjOmRlZg==",
        TITLES[0],
    ];
    for round in 0..1500 {
        let mut noise = || (0..random.usize(1..12)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        let texts = [noise(), noise(), noise()];
        let media_type = ["application/json", "application/x-www-form-urlencoded", "text/xml", "text/html"][round % 4];
        let turns = |text: &str| {
            vec![
                ("GET", to("/"), 200, message("", media_type, format!("{}{text}", texts[2]))),
                ("POST", message("/use", media_type, text), 200, html("ok")),
            ]
        };
        assert_eq!(learn(&|replay| turns(&texts[replay])).session.test_cases[0].requests().count(), 2);
        if !texts[0].contains(TITLES[0]) && media_type != "application/x-www-form-urlencoded" {
            assert_predicts(&texts[0], &|_| turns(&texts[0]));
        }
    }
}
