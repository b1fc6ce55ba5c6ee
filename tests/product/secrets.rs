//! A password, a cookie and a token are sought in all that the commands write and print.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header::SET_COOKIE},
    response::{Html, IntoResponse, Redirect},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use loadsmith::value::{Algorithm, Transform};

use crate::support::{Work, server::Server};

const PASSWORD: &str = "Ply&wo\"od+9é";
const COOKIE: &str = "c7Qm2Xv9Lk4Rt8Zp";
const TOKEN: &str = "t5Hn8Wq3Jd6Bs1Yf";

/// The token goes into a field, a query and a header. Once `is_broken`, the app refuses and repeats what it got.
fn app(is_broken: Arc<AtomicBool>) -> Router {
    let form = format!(
        "<form method=post action=/in><input type=hidden name=proof value={TOKEN}><input name=user>
        <input type=password name=word><button>In</button></form>"
    );
    let sign_in = async move |headers: HeaderMap, body: String| match is_broken.load(SeqCst) {
        true => (StatusCode::FORBIDDEN, Html(format!("<pre>{headers:?} {body}</pre>"))).into_response(),
        false => Redirect::to(&format!("/home/{TOKEN}?proof={TOKEN}")).into_response(),
    };
    let home =
        format!("<script>fetch('/call', {{headers: {{Authorization: 'Bearer {TOKEN}'}}}})</script><h1>Home</h1>");
    Router::new()
        .route("/", get(async move || ([(SET_COOKIE, format!("visit={COOKIE}"))], Html(form))))
        .route("/in", post(sign_in))
        .route("/home/{proof}", get(async move || Html(home)))
        .route("/call", get(async || "done"))
}

fn spellings(secret: &str) -> Vec<String> {
    use Transform::*;
    let transforms = [UrlEncode, FormEncode, XmlEncode, JsonEncode, Upper, Lower, Digest(Algorithm::ALL[0])];
    let once = transforms.iter().filter_map(|transform| transform.apply(secret, None)).collect::<Vec<_>>();
    let twice = once.iter().flat_map(|text| transforms[..4].iter().filter_map(|transform| transform.apply(text, None)));
    // Inside longer base64, a text has one of three forms.
    let in_base64 = (0..3).map(|skipped| {
        let whole = &secret.as_bytes()[skipped..];
        BASE64_STANDARD_NO_PAD.encode(&whole[..whole.len() / 3 * 3])
    });
    twice.chain(in_base64).chain([secret.to_owned(), hex::encode(secret)]).chain(once.clone()).collect()
}

#[test]
fn no_secret_is_in_any_output_or_message() {
    let is_broken = Arc::new(AtomicBool::new(false));
    let (work, server) = (Work::new(), Server::start(app(Arc::clone(&is_broken))));
    let typed = [["type", "name=user", "annabel"], ["type", "name=word", PASSWORD]];
    let steps = [["open", "/", ""], typed[0], typed[1], ["click", "css=button", ""], ["assertText", "css=h1", "Home"]];
    work.script(&server.url, &[&steps]);
    let mut printed = String::new();
    let mut run = |arguments: &str, code: i32| {
        let ran = work.loadsmith(&arguments.split(' ').collect::<Vec<_>>()).exits(code);
        printed += &(ran.stdout + &ran.stderr);
    };

    run("convert test.side --out out --target jmeter,locust,opensta", 0);
    run("convert --out out --from-recordings --json", 0);
    run("run out --loops 1 --think 0 --json", 0);
    is_broken.store(true, SeqCst);
    run("verify out", 1);
    run("verify out --json", 1);
    run("convert --out out --from-recordings", 1);
    run("run out --loops 1 --think 0", 1);
    run("diff out out/unproven --json", 0);

    // The pools, and the raw files that only their owner can read, are where secrets belong.
    let mut files = work.files("out", &["data", "Data", ".recordings", "results.jtl"]);
    assert!(files.len() > 20, "{:?}", files.keys());
    files.insert("printed".into(), printed.into_bytes());
    for (path, content) in files {
        let text = String::from_utf8_lossy(&content);
        for spelling in [PASSWORD, COOKIE, TOKEN].into_iter().flat_map(spellings) {
            let around = text.find(&spelling).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at]);
            assert_eq!(around, None, "{} holds {spelling}", path.display());
        }
    }
}
