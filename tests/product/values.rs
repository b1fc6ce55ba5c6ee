//! Extractors, transforms and escaping give the same bytes in `verify` and in every target.

use axum::{
    Router,
    extract::Path,
    http::header,
    routing::{any, get},
};
use itertools::Itertools;
use loadsmith::value::multipart;
use serde_json::{Value, json};

use crate::support::{
    Work,
    engines::Engine,
    server::{Received, Server},
};

const OWN_ROW: &str = "Zoë & \"co\"";

/// Writes a session with these requests, and returns what the server received from each of the four.
fn received_by_all(work: &Work, server: &Server, name: &str, requests: Vec<Value>) -> Vec<(String, Vec<Received>)> {
    received_by(&Engine::ALL, work, server, name, requests)
}

fn received_by(
    engines: &[Engine],
    work: &Work,
    server: &Server,
    name: &str,
    requests: Vec<Value>,
) -> Vec<(String, Vec<Received>)> {
    let pool = json!({"name": "rows", "columns": ["title"], "holds_password": false, "key_columns": 1});
    let action = json!({"action": {"name": name, "command": "open", "step": 1, "requests": requests}});
    let origin = json!({"name": "base_url", "url": server.url});
    let session = json!({"version": 1, "name": name, "origins": [origin], "trust": "system", "pools": [pool], "test_cases": [{"name": format!("T {name}"), "steps": [action]}]});
    work.write("out/session.json", session.to_string());
    work.write("out/data/rows.csv", "title\n\"Zoë & \"\"co\"\"\"\n");
    let rendered = work.loadsmith(&["render", "out", Engine::TARGETS[0], Engine::TARGETS[1]]);
    if engines.contains(&Engine::OpenSta) {
        rendered.exits(0)
    } else {
        rendered.exits(1).says("opensta cannot express")
    };
    work.loadsmith(&["verify", "out"]).exits(0);
    let mut proof = server.take_received();
    proof.truncate(proof.len() / 2);
    let run = |engine: Engine| {
        assert_eq!(engine.run(&work.path("out"), 1, 1), [""; 0], "{engine:?}");
        (format!("{engine:?}"), server.take_received())
    };
    std::iter::once(("verify".to_owned(), proof)).chain(engines.iter().copied().map(run)).collect()
}

fn request(method: &str, target: &str, more: Value) -> Value {
    let mut request = json!({"name": method, "role": "call", "connection": 1, "method": method, "url": [{"origin": "base_url"}, target], "headers": [], "statuses": [200]});
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

fn echo(value: Value) -> Value {
    let form = json!([{"name": "Content-Type", "value": ["application/x-www-form-urlencoded"]}]);
    request(
        "POST",
        "/echo",
        json!({"headers": form, "payload": {"form": [{"name": ["kept"], "value": []}, {"name": ["value"], "value": value}]}}),
    )
}

fn echoed(received: &[Received]) -> Vec<Option<String>> {
    let echoes = received.iter().filter(|request| request.target == "/echo");
    echoes
        .map(|echo| {
            url::form_urlencoded::parse(&echo.body)
                .find(|(name, _)| name == "value")
                .map(|(_, value)| value.into_owned())
        })
        .collect()
}

/// Each case has a body, an extractor (by default what stands between « and »), transforms, and the value or `null`.
fn table() -> Vec<Value> {
    let table: Value = serde_json::from_str(include_str!("values.json")).unwrap();
    let with_page = |case: &Value| {
        let mut case = case.clone();
        case["body"] = table["pages"].get(case["body"].as_str().unwrap()).unwrap_or(&case["body"]).clone();
        case
    };
    table["cases"].as_array().unwrap().iter().map(with_page).collect()
}

#[test]
fn every_extractor_and_transform_gives_the_same_value_everywhere() {
    let page = async |Path(index): Path<usize>| {
        let headers =
            [(header::CONTENT_TYPE, "text/html; charset=utf-8"), (header::HeaderName::from_static("x-key"), "a b=c")];
        (
            headers,
            axum::response::AppendHeaders([("link", "<a>"), ("link", "<b>; rel=c")]),
            table()[index]["body"].as_str().unwrap().to_owned(),
        )
    };
    let server = Server::start(Router::new().route("/cases/{index}/page", get(page)).route("/echo", any(async || "")));
    let requests = |(index, case): &(usize, Value)| {
        let whole = json!({"body": {"after": "«", "until": {"text": "»"}}});
        let extraction = json!({"variable": "found", "extractor": case.get("extractor").unwrap_or(&whole), "transforms": case.get("transforms").unwrap_or(&json!([])), "optional": true});
        let sent = json!([{"variable": "found", "transforms": case.get("on_sending").unwrap_or(&json!([]))}]);
        [request("GET", &format!("/cases/{index}/page?q=1"), json!({"extract": [extraction]})), echo(sent)]
    };

    let mut wrong = Vec::new();
    let (beyond_scl, common): (Vec<_>, Vec<_>) =
        table().into_iter().enumerate().partition(|(_, case)| case["beyond_scl"] == true);
    for (engines, cases) in [(&Engine::ALL[..], common), (&Engine::ALL[..2], beyond_scl)] {
        for (engine, received) in
            received_by(engines, &Work::new(), &server, "table", cases.iter().flat_map(requests).collect())
        {
            let cases = cases.iter().map(|(_, case)| case).zip_eq(echoed(&received));
            wrong.extend(cases.filter(|(case, value)| case["value"].as_str() != value.as_deref()).map(
                |(case, value)| format!("{engine} gave {value:?} for {}", case.to_string().chars().tail(240).join("")),
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_generator_gives_a_value_of_its_kind_everywhere() {
    let cookies = async || {
        axum::response::AppendHeaders(
            ["key=old", "gone=1", "other=2; Path=/elsewhere", "key=a%2Bb; Path=/"]
                .map(|cookie| (header::SET_COOKIE, cookie)),
        )
    };
    let server = Server::start(
        Router::new()
            .route("/", get(cookies))
            .route("/delete", get(async || [(header::SET_COOKIE, "gone=; Max-Age=0")]))
            .route("/echo", any(async || "")),
    );
    let generators = json!(["uuid", {"random": {"length": 12, "alphabet": "abc"}}, {"cookie": "key"}, {"time": "seconds"}, {"time": "milliseconds"}, {"time": "iso"}, {"number": -1}, {"step": 1}, {"step": 1}, {"date": {"pattern": "%d.%m.%Y T%H:%M:%S.%3f", "shift_seconds": 0}}]);
    let echoes = generators.as_array().unwrap().iter().map(|generator| {
        let mut request = echo(json!([{"variable": "made"}]));
        request["generate"] = json!([{"variable": "made", "generator": generator}]);
        request
    });
    let began = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(1);

    for (engine, received) in received_by_all(
        &Work::new(),
        &server,
        "made",
        ["/", "/delete"].map(|target| request("GET", target, json!({}))).into_iter().chain(echoes).collect(),
    ) {
        let values = echoed(&received).into_iter().map(Option::unwrap).collect_vec();
        assert_eq!(values[0].parse::<uuid::Uuid>().unwrap().get_version_num(), 4, "{engine}");
        assert!(values[1].len() == 12 && values[1].chars().all(|c| "abc".contains(c)), "{engine}");
        assert_eq!((values[2].as_str(), received[2].header("cookie")), ("a%2Bb", "key=a%2Bb"), "{engine}");
        assert_eq!(values[6..9], ["-1", "0", "1"], "{engine}");
        let date = jiff::civil::DateTime::strptime("%d.%m.%Y T%H:%M:%S%.f", &values[9]).unwrap();
        assert!(
            (began..jiff::Timestamp::now()).contains(&jiff::tz::Offset::UTC.to_timestamp(date).unwrap()),
            "{engine}"
        );
        for (format, value) in loadsmith::value::TimeFormat::ALL.iter().zip(&values[3..]) {
            assert!(
                format.read(value).is_some_and(|time| (began..jiff::Timestamp::now()).contains(&time)),
                "{engine}: {value}"
            );
        }
    }
}

#[test]
fn awkward_recorded_text_reaches_the_server_unchanged_through_every_target() {
    let pieces = [
        "${x}",
        "${",
        "}",
        "$",
        "${__time()}",
        "~",
        "~<0A>",
        "^J",
        "\"",
        "'",
        "'''",
        "\\",
        "\\\\",
        "\\,",
        "\\$",
        ",",
        "\r",
        "\n",
        "\r\n",
        "\t",
        "\0",
        "\u{1}",
        "😀",
        "ÿ",
        "\u{2028}",
        "&",
        "!",
        "<a>",
        "]]>",
        "%",
        "%41",
        "{{ x }}",
        " ",
        "word",
    ];
    let mut random = fastrand::Rng::with_seed(8);
    let mut awkward = |count: usize| (0..count).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    let texts = (0..24).map(|round| awkward(if round == 0 { 1500 } else { round })).collect_vec();
    let name = awkward(40);
    let file: Vec<u8> = (0..=255).collect();
    let in_header = |text: &str| format!("a{}z", text.replace(|c: char| !c.is_ascii() || c.is_control(), ""));
    let requests = texts.iter().flat_map(|text| {
        let with_type = |content_type: &str| json!([{"name": "Content-Type", "value": [content_type]}, {"name": "X-Text", "value": [in_header(text)]}]);
        let fields = json!([{"name": [format!("n{text}")], "value": [text, {"column": "title"}, text]}]);
        let upload = json!({"name": ["f"], "value": ["all.bin"], "upload": {"file_name": ["é.bin"], "content_type": "a/b", "from_file": true}});
        let check = json!([{"name": name, "text": [text]}, {"name": name, "text": [text, {"column": "title"}], "decode": ["crlf"], "absent": true}]);
        [
            request("POST", "/mirror", json!({"headers": with_type("text/plain"), "payload": {"text": [text]}, "checks": check})),
            request("POST", "/mirror", json!({"headers": with_type("text/plain"), "payload": {"text": [text, {"column": "title"}, text]}})),
            request("POST", "/mirror", json!({"headers": with_type("application/x-www-form-urlencoded"), "payload": {"form": fields}})),
            request("POST", "/mirror", json!({"headers": with_type("multipart/form-data"), "payload": {"multipart": [upload, {"name": ["t"], "value": [text]}]}})),
        ]
    });
    let binary = request("POST", "/mirror", json!({"payload": {"file": ["all.bin"]}}));
    let expected = texts.iter().flat_map(|text| {
        let both = format!("{text}{OWN_ROW}{text}");
        let form =
            url::form_urlencoded::Serializer::new(String::new()).append_pair(&format!("n{text}"), &both).finish();
        let upload =
            multipart::Part { name: "f".into(), file: Some(("é.bin".into(), "a/b".into())), content: file.clone() };
        let parts =
            multipart::write(&[upload, multipart::Part { name: "t".into(), file: None, content: text.clone().into() }]);
        [text.clone().into_bytes(), both.into(), form.into(), parts].map(|body| (in_header(text), body))
    });
    let expected = expected.chain([(String::new(), file.clone())]).collect_vec();
    let mirror = async |body: axum::body::Bytes| ([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], body);
    let (work, server) = (Work::new(), Server::start(Router::new().route("/mirror", any(mirror))));
    work.write("out/data/files/all.bin", &file);

    for (engine, received) in received_by_all(&work, &server, &name, requests.chain([binary]).collect()) {
        for (index, (request, (header, body))) in received.iter().zip_eq(&expected).enumerate().rev() {
            assert_eq!(request.header("x-text"), header, "{engine}, request {index}");
            assert_eq!(request.body, body, "{engine}, request {index}");
        }
    }
}
