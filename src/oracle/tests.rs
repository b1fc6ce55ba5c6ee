//! A made-up app: the user calls `front`, which calls `orders`, which calls `stock` and then `payment`.

use serde_json::{Value as Json, json};

use super::*;
use crate::{
    config::Config,
    tap::{Architecture, Ending, Message},
    value::Headers,
};

const LINKS: [(&str, &str); 3] = [("front", "orders"), ("orders", "stock"), ("orders", "payment")];
const ENTRANCE: usize = 3;
const ALL: [&str; 3] = ["http"; 3];

/// An empty scheme leaves the link without a tap.
fn architecture(schemes: [&str; 3]) -> Architecture {
    let table = |((from, to), scheme): ((&str, &str), &str)| {
        let ends = format!("listen = '127.0.0.1:0'\nupstream = '{scheme}://{to}:1'\n");
        format!("[[tap]]\nfrom = '{from}'\nto = '{to}'\n{}", if scheme.is_empty() { "" } else { &ends })
    };
    let text: String = LINKS.into_iter().zip(schemes).map(table).collect();
    Architecture::new(&Config::from_toml("f", &text).unwrap().taps, &[])
}

fn message(body: &Json) -> Option<Message> {
    let headers = Headers(vec![("content-type".into(), "application/json".into())]);
    Some(Message { headers, body: body.to_string().into() })
}

fn call(link: usize, [start, end]: [u64; 2], target: &str, request: Json, answer: Json) -> Call {
    let (request, answer) = (message(&request), message(&answer));
    let (method, target, ending) = ("POST".into(), target.into(), Ending::Status(200));
    Call { link, start: start * 1000, end: end * 1000, method, target, ending, request, answer, mark: None }
}

fn play(row: u64) -> Play {
    let (user, slug) = (format!("user{row}"), "x".repeat(row as usize + 1));
    let (id, amount, day) = (5000 + row, 900 + row * 37 % 11, if row < 50 { "2027-01-02" } else { "2027-03-04" });
    let charge = json!({ "order": id, "amount": amount, "api_key": "hunter-two", "note": "hunter-two" });
    let calls = vec![
        Call { link: ENTRANCE, start: 1, end: 1_000_000, ending: Ending::Passed, ..Call::default() },
        call(0, [10, 900], "/orders", json!({ "user": user }), json!({ "id": id, "day": day })),
        call(
            1,
            [100, 200],
            &format!("/stock/{slug}"),
            json!({}),
            json!({ "left": 99 - row, "bins": [{ "at": 1 }, { "at": 2 }] }),
        ),
        call(2, [300, 400], "/charges", charge, json!({ "state": "paid", "amount": amount, "order": id })),
    ];
    Play {
        cells: [("name".into(), user)].into(),
        actions: vec![("Buy".into(), 0)],
        calls,
        end: 9_000_000,
        ..Play::default()
    }
}

fn through(schemes: [&str; 3], mut play: Play) -> Play {
    play.calls.retain(|call| schemes.get(call.link) != Some(&""));
    for call in play.calls.iter_mut().filter(|call| schemes.get(call.link) == Some(&"tcp")) {
        *call = Call { link: call.link, start: call.start, end: call.end, ending: Ending::Passed, ..Call::default() };
    }
    play.calls.sort_by_key(|call| call.start);
    play
}

fn learned(schemes: [&str; 3]) -> String {
    let architecture = architecture(schemes);
    let calls = learn(&(0..6).map(|row| through(schemes, play(row))).collect::<Vec<_>>(), &architecture);
    let taps = architecture.links.iter().map(|link| link.name()).collect();
    Oracles { rows: Vec::new(), taps, actions: vec!["Buy".into()], calls }.to_toml()
}

/// The first deviation's kind and suspects.
fn blamed(schemes: [&str; 3], fault: impl FnOnce(&mut Vec<Call>)) -> Option<(Kind, String)> {
    let oracles = Oracles::from_toml("f", &learned(schemes), &["name"]).unwrap();
    let mut faulty = play(60);
    fault(&mut faulty.calls);
    let found = deviations(&oracles, &through(schemes, faulty), &architecture(schemes));
    found.first().map(|first| (first.kind, first.suspects.join(" ")))
}

fn set(message: &mut Option<Message>, pointer: &str, value: Json) {
    let mut body: Json = serde_json::from_slice(&message.as_ref().unwrap().body).unwrap();
    *body.pointer_mut(pointer).unwrap() = value;
    *message = self::message(&body);
}

type Fault = fn(&mut Vec<Call>);

const SLOW_PAYMENT: Fault = |calls| [0, 1, 3].into_iter().for_each(|at| calls[at].end += 2_000_000);

#[test]
fn new_data_counters_slugs_and_dates_are_no_deviation() {
    for schemes in [ALL, ["", "", ""], ["tcp", "http", ""]] {
        assert_eq!(blamed(schemes, |_| {}), None);
    }
}

#[test]
fn each_kind_of_fault_is_blamed_on_its_component() {
    let faults: [(Fault, Kind, &str); 11] = [
        (|calls| set(&mut calls[1].request, "/user", json!("user0")), Kind::WrongRequest, "front"),
        (|calls| set(&mut calls[3].request, "/amount", json!(90_000)), Kind::WrongRequest, "orders"),
        (|calls| set(&mut calls[3].answer, "/order", json!(5061)), Kind::WrongAnswer, "payment"),
        (|calls| set(&mut calls[2].answer, "/bins/1/at", json!(1)), Kind::WrongAnswer, "stock"),
        (|calls| set(&mut calls[2].answer, "/bins/1", json!({})), Kind::WrongAnswer, "stock"),
        (|calls| calls.push(Call { start: 210_000, end: 220_000, ..calls[2].clone() }), Kind::ExtraCall, "orders"),
        (|calls| drop(calls.remove(2)), Kind::MissingCall, "orders"),
        (|calls| calls.truncate(1), Kind::MissingCall, "front"),
        (
            |calls| {
                calls.pop();
                calls[1..].iter_mut().for_each(|call| call.ending = Ending::Status(500));
            },
            Kind::WrongStatus,
            "stock",
        ),
        (
            |calls| (calls[1].ending, calls[1].answer, calls[3].end) = (Ending::Unanswered, None, 5_000_000),
            Kind::NoAnswer,
            "payment",
        ),
        (SLOW_PAYMENT, Kind::Slow, "payment"),
    ];
    for (fault, kind, component) in faults {
        assert_eq!(blamed(ALL, fault), Some((kind, component.to_owned())));
    }
}

#[test]
fn the_suspects_are_all_that_the_taps_cannot_tell_apart() {
    let suspects = |schemes, fault: Fault| blamed(schemes, fault).unwrap().1;
    assert_eq!(suspects(["", "", ""], SLOW_PAYMENT), "front orders stock payment");
    assert_eq!(suspects(["http", "http", ""], SLOW_PAYMENT), "orders payment");
    assert_eq!(suspects(["", "", "tcp"], SLOW_PAYMENT), "payment");
    assert_eq!(
        suspects(["http", "tcp", "http"], |calls| set(&mut calls[1].answer, "/id", json!(null))),
        "orders stock"
    );
}

#[test]
fn the_file_holds_no_secret_and_tells_when_it_was_edited() {
    let text = learned(ALL);
    assert!(text.contains("\"paid\"") && text.contains("column name") && !text.contains("hunter"), "{text}");
    assert!(!Oracles::is_edited(&text.replace('\n', "\r\n")) && Oracles::is_edited(&text.replace("paid", "due")));
    let error = Oracles::from_toml("f", &text, &[]).unwrap_err();
    assert!(error.message.contains("`column name` is neither"), "{error}");
}
