//! Two replays from one short text, in which nearly every change of a byte is still traffic.
//!
//! `==` on a line stands between exchanges, and `--` between a request and its response. Each is a first line, headers,
//! an empty line and a body. `$` and a letter stand for a value that differs between the replays.

use loadsmith::{
    recording::{Bodies, BodyId, Exchange, Response},
    value::Headers,
};

const VALUES: [(&str, [&str; 2]); 8] = [
    ("$n", ["7", "8"]),
    ("$t", ["k4cevgEEyG4LwNn3WQ6B", "Zp81QxT0mmA2c7LkV9sd"]),
    ("$h", ["9dd4e461268c8034f5c8564e155c67a6", "415290769594460e2e485922904f345d"]),
    ("$b", ["eyJpZCI6N30=", "eyJpZCI6ODF9"]),
    ("$u", ["user01", "user02"]),
    ("$w", ["Zoë & \"é\" 🙂", "Łódź/ü%41 🙃"]),
    ("$r", ["3f2b8c1e-0d4a-4e5f-9a7b-1c2d3e4f5a6b", "9c1d7a20-55be-4c03-8e11-0f6a7b8c9d0e"]),
    ("$e", ["", "x"]),
];

pub fn exchanges(text: &str, replay: usize, bodies: &mut Bodies) -> Vec<Exchange> {
    let text = VALUES.iter().fold(text.to_owned(), |text, (name, values)| text.replace(name, values[replay]));
    let exchange = |(text, second): (&str, i64)| {
        let (request, response) = text.split_once("\n--\n")?;
        let ((line, headers, body), (status, received, content)) =
            (message(request, bodies), message(response, bodies));
        let (method, target) = line.split_once(" /").filter(|(method, _)| ["GET", "POST", "PUT"].contains(method))?;
        let started = (1_800_000_000 + second) * 1_000_000;
        let status = status.parse().ok().filter(|status| (100..600).contains(status)).unwrap_or(200);
        Some(Exchange {
            started,
            ended: Some(started + 2),
            connection: 1,
            method: method.to_owned(),
            url: url::Url::parse(&format!("http://app.test/{target}")).ok()?.into(),
            headers,
            body,
            response: Some(Response {
                began: started + 1,
                http_version: String::new(),
                status,
                headers: received,
                body: content,
            }),
            error: None,
            messages: Vec::new(),
        })
    };
    text.split("\n==\n").zip(0..).filter_map(exchange).collect()
}

fn message<'a>(text: &'a str, bodies: &mut Bodies) -> (&'a str, Headers, Option<BodyId>) {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let headers = head.lines().skip(1).filter_map(|line| line.split_once(": ")).filter(|(name, _)| is_name(name));
    (
        head.lines().next().unwrap_or_default(),
        headers.collect(),
        (!body.is_empty()).then(|| bodies.add(body.to_owned().into())),
    )
}
