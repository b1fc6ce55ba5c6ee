use serde_json::{Value, json};

use super::*;
use crate::value::{content, multipart};

fn read_entries(entries: &[Value]) -> Result<(Har, Bodies)> {
    let mut bodies = Bodies::default();
    let uploads = |name: &str| (name == "here.bin").then(|| vec![0, 255]);
    let har = read("a.har", json!({"log": {"entries": entries}}).to_string().as_bytes(), &uploads, &mut bodies)?;
    Ok((har, bodies))
}

fn posted(data: Value, size: i64) -> (Exchange, Vec<u8>, Vec<String>) {
    let request = json!({"method": "post", "url": "http://a.test/", "postData": data, "bodySize": size});
    let (mut har, bodies) = read_entries(&[json!({"request": request})]).unwrap();
    let exchange = har.exchanges.remove(0);
    let body = bodies.get(exchange.body.as_ref()).to_vec();
    (exchange, body, har.lost_files)
}

#[test]
fn parameters_are_encoded_exactly_once() {
    let params = |value: &str| json!({"mimeType": null, "params": [{"name": "p", "value": value}, {"name": "e"}]});
    assert_eq!(posted(params("a%40b"), 10).1, b"p=a%40b&e=");
    assert_eq!(posted(params("a@b"), 10).1, b"p=a%40b&e=");
    assert_eq!(posted(params("5%"), -1).1, b"p=5%25&e=");
    assert_eq!(posted(json!({"text": "x=1", "params": [{"name": "y"}]}), -1).1, b"x=1");
}

#[test]
fn the_size_tells_text_from_bytes_written_as_characters() {
    assert_eq!(posted(json!({"text": "Ã©"}), 2).1, "é".as_bytes());
    assert_eq!(posted(json!({"text": "é"}), 2).1, "é".as_bytes());
    let text =
        r#"{"log": {"entries": [{"request": {"url": "http://a.test/", "postData": {"text": "a\udcff\udc80한"}}}]}}"#;
    let mut bodies = Bodies::default();
    let har = read("a.har", text.as_bytes(), &|_| None, &mut bodies).unwrap();
    assert_eq!(bodies.get(har.exchanges[0].body.as_ref()), [b"a\xff\x80", "한".as_bytes()].concat());
}

#[test]
fn an_upload_that_the_har_left_out_is_sought_by_name() {
    let files = ["here.bin", "gone.bin", ""].map(|name| json!({"name": "f", "fileName": name}));
    let (exchange, body, lost) = posted(json!({"mimeType": "multipart/form-data", "params": files}), 900);
    let parts = multipart::parse(&body, &exchange.headers.type_parameter("boundary").unwrap()).unwrap();
    assert_eq!((parts.len(), &parts[0].content[..], lost), (3, &[0, 255][..], vec!["gone.bin".to_owned()]));
}

#[test]
fn a_response_reads_as_its_text_whatever_its_headers_say() {
    let headers = json!([
        {"name": "Content-Encoding", "value": "gzip"},
        {"name": "Content-Type", "value": "text/html; charset=ISO-8859-1"},
        {"name": "Set-Cookie", "value": "a=1\nb=2"},
        {"name": ":status", "value": 200},
    ]);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut zipped, b"c\xe9").unwrap();
    let zipped = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, zipped.finish().unwrap());
    for content in [
        json!({"text": "cé"}),
        json!({"text": "Y+k=", "encoding": "base64"}),
        json!({"text": zipped, "encoding": "base64"}),
    ] {
        let response = json!({"status": "304", "headers": headers, "content": content});
        let (har, bodies) =
            read_entries(&[json!({"request": {"url": "http://a.test/"}, "response": response})]).unwrap();
        let response = har.exchanges[0].response.as_ref().unwrap();
        assert_eq!(content::text(&response.headers, &bodies.get(response.body.as_ref())).unwrap(), "cé");
        assert_eq!((response.status, response.headers.all("set-cookie").count()), (200, 2));
    }
}

#[test]
fn entries_are_sorted_and_a_bad_one_is_named() {
    let at = |url: &str, time: &str| json!({"startedDateTime": time, "request": {"url": url}});
    let entries = [
        at("http://me:secret@a.test/late#part", "2024-01-01T12:00:01+01:00"),
        at("nowhere", "2024-01-01T11:00:00Z"),
        at("data:,", "2024-01-01T11:00:00Z"),
        at("http://a.test/early", "2024-01-01T11:00:00.5"),
    ];
    let (har, _) = read_entries(&entries).unwrap();
    assert_eq!(har.exchanges.iter().map(|exchange| &exchange.url).join(" "), "http://a.test/early http://a.test/late");
    assert_eq!(har.notices, ["a.har: entry 2 is left out: its URL is not valid: relative URL without a base"]);
    assert_eq!(read_entries(&entries[1..3]).err().unwrap().message, "a.har has no HTTP request among its 2 entries");
}

#[test]
fn any_value_in_any_place_is_read_or_refused() {
    let whole = json!({
        "startedDateTime": "2024-01-01T11:00:00Z", "time": 5, "timings": {"blocked": 1, "receive": 1},
        "request": {"method": "POST", "url": "http://a.test/", "headers": [{"name": "a", "value": "b"}],
            "bodySize": 3, "postData": {"mimeType": "multipart/form-data", "text": "--a", "params": []}},
        "response": {"status": 200, "content": {"size": 1, "text": "YQ==", "encoding": "base64"}},
    });
    let places = "/startedDateTime /time /timings/blocked /timings/receive /request/method /request/url \
        /request/headers/0/name /request/headers/0/value /request/bodySize /request/postData/text \
        /request/postData/params /response/status /response/content/size /response/content/text /response";
    let values = [json!(null), json!(-1), json!(1e308), json!(""), json!("é\n\0"), json!([]), json!({}), json!([{}])];
    let mut random = fastrand::Rng::with_seed(6);
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut entry = whole.clone();
        for _ in 0..2 {
            if let Some(place) = entry.pointer_mut(random.choice(places.split_whitespace().collect_vec()).unwrap()) {
                *place = random.choice(&values).unwrap().clone();
            }
        }
        accepted += usize::from(read_entries(&[entry]).is_ok());
    }
    assert!((100..900).contains(&accepted), "{accepted}");
}

#[test]
fn entries_of_any_length_are_read_whole_and_faults_have_their_place() {
    let mut random = fastrand::Rng::with_seed(11);
    let texts = (0..12).map(|_| "é\n".repeat(random.usize(..1 << random.clone().u8(..19)) + 1)).collect_vec();
    let texts = [texts, vec!["long".repeat(1 << 20), "last".to_owned()]].concat();
    let entry = |text| json!({"request": {"url": "http://a.test/", "postData": {"text": text}}});
    let whole = format!("{:#}", json!({"size": 12345, "log": {"entries": texts.iter().map(entry).collect_vec()}}));
    let mut bodies = Bodies::default();
    let har = read("a.har", whole.as_bytes(), &|_| None, &mut bodies).unwrap();
    assert!(har.exchanges.iter().map(|sent| bodies.get(sent.body.as_ref())).eq(texts.iter().map(String::as_bytes)));

    let fault = |text: &[u8]| read("a.har", text, &|_| None, &mut Bodies::default()).err().unwrap().message;
    for _ in 0..10 {
        let at = random.choice(whole.match_indices("\"url\":").collect_vec()).unwrap().0;
        let broken = [&whole[..at], "?", &whole[at..]].concat();
        let expected = serde_json::from_str::<Value>(&broken).unwrap_err();
        assert_eq!(fault(broken.as_bytes()), format!("a.har: {expected}"));
        assert!(fault(&whole.as_bytes()[..random.usize(..whole.len())]).contains(" at line "));
    }
    assert_eq!(fault(b"{\n\"a\": \"\xe9\"}"), "a.har: this is not UTF-8 at line 2 column 7");
    assert_eq!(fault(br#"{"log": {}}"#), "a.har: missing field `entries` at line 1 column 11");
}

#[test]
fn an_entry_that_never_ends_is_refused_before_it_is_built() {
    use std::io::{Read, repeat};
    let endless = br#"{"log": {"entries": [{"request": {"headers": "#.chain(repeat(b'['));
    let error = read("a.har", endless, &|_| None, &mut Bodies::default()).err().unwrap();
    assert_eq!(error.message, "a.har: an entry is over the limit of 33554432 lists at line 1 column 22");
}
