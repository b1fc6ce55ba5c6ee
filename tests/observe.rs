//! Taps, oracles and controls: the built program between real servers on loopback.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use sample_shop::services::{Fault, Services};
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::{net::TcpSocket, runtime::Runtime};

const LINKS: [(&str, &str); 4] =
    [("front", "catalogue"), ("front", "orders"), ("orders", "catalogue"), ("orders", "payment")];
const PATIENCE: Duration = Duration::from_secs(120);

fn loadsmith() -> Command {
    Command::new(env!("CARGO_BIN_EXE_loadsmith"))
}

fn tap(from: &str, to: &str, listen: &str, upstream: &str) -> String {
    format!("[[tap]]\nfrom = '{from}'\nto = '{to}'\nlisten = '{listen}'\nupstream = '{upstream}'\n")
}

/// The shop as services, converted, with a tap on every connection.
struct Project {
    folder: TempDir,
    services: Services,
    /// They are bound but do not listen, which keeps the taps' ports from everyone else.
    _ports: Vec<TcpSocket>,
    _runtime: Runtime,
}

impl Project {
    fn new(more_settings: &str) -> Self {
        let reserve = |_| {
            let socket = TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).and_then(|()| socket.bind(([127, 0, 0, 1], 0).into())).unwrap();
            socket
        };
        let ports = LINKS.map(reserve);
        let links = || LINKS.iter().zip(ports.iter().map(|socket| socket.local_addr().unwrap().to_string()));
        let detours = links().map(|((from, to), address)| (format!("{from}:{to}"), format!("http://{address}")));
        let runtime = Runtime::new().unwrap();
        let services = runtime.block_on(Services::start(0, &detours.collect())).unwrap();
        let inner: String = links().map(|((from, to), address)| tap(from, to, &address, &services.urls[to])).collect();
        let settings = tap("browser", "front", "127.0.0.1:0", &services.urls["front"]) + &inner + more_settings;
        let project = Self { folder: tempfile::tempdir().unwrap(), services, _ports: ports.into(), _runtime: runtime };
        fs::write(project.folder.path().join("loadsmith.toml"), settings).unwrap();

        let _taps = Taps::start(project.folder.path(), &[]);
        let shop = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/shop");
        let mut convert = loadsmith();
        convert.arg("convert").arg(shop.join("journey.side")).arg("--data").arg(shop.join("users.csv"));
        convert.args(["--base-url", &project.services.urls["front"], "--out"]).arg(project.folder.path());
        let output = convert.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        project
    }

    fn run(&self, words: &str, exit_code: i32) -> Json {
        let output = loadsmith().args(words.split(' ')).arg(self.folder.path()).arg("--json").output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert_eq!(output.status.code(), Some(exit_code), "{words}\n{out}\n{err}");
        serde_json::from_str(&out).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// Edits the oracles as a tester may, so that only the time of one call counts.
    fn limit_only(&self, call: &str, milliseconds: u32) {
        let edit = |table: &str| {
            let kept = table.lines().filter(|line| !line.starts_with("longest_ms"));
            let limit = table.contains(&format!("\ncall = \"{call}\"")).then(|| format!("longest_ms = {milliseconds}"));
            kept.map(str::to_owned).chain(limit).map(|line| line + "\n").collect::<String>()
        };
        let tables: Vec<_> = self.read("saved/oracles.toml").split("[[oracle]]").map(edit).collect();
        fs::write(self.folder.path().join("saved/oracles.toml"), tables.join("[[oracle]]")).unwrap();
    }

    /// The first deviation's kind, and the suspects.
    fn blamed(&self, options: &str) -> Json {
        let result = self.run(&format!("observe check{options}"), 1);
        json!([result["deviations"][0]["kind"], result["suspects"]])
    }
}

/// `loadsmith observe taps`, with each tap's address by its callee.
struct Taps(Child, BTreeMap<String, SocketAddr>);

impl Taps {
    fn start(folder: &Path, controls: &[&str]) -> Self {
        let mut command = loadsmith();
        command.args(["observe", "taps"]).arg(folder).args(controls.iter().flat_map(|name| ["--control", name]));
        let mut taps = Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap(), BTreeMap::new());
        let lines = BufReader::new(taps.0.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let said: Vec<_> = lines.take_while(|line| !line.starts_with("Ctrl-C")).collect();
        let listening = said.iter().filter_map(|line| line.split_once(" -> ")?.1.split_once(" listens at "));
        taps.1.extend(listening.map(|(to, address)| (to.to_owned(), address.parse().unwrap())));
        assert!(said.first().is_some_and(|line| line.starts_with("Tap ")), "{said:?}");
        taps
    }

    fn connect(&self, to: &str) -> TcpStream {
        let stream = TcpStream::connect(self.1[to]).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// An HTTP tap to `web`, and a byte relay to `raw`.
    fn before(server: SocketAddr, controls: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let taps = [("web", "http"), ("raw", "tcp")]
            .map(|(to, scheme)| tap("app", to, "127.0.0.1:0", &format!("{scheme}://{server}")));
        let tables = controls.iter().map(|(name, keys)| format!("[[control]]\nname = '{name}'\n{keys}\n"));
        fs::write(folder.path().join("loadsmith.toml"), taps.into_iter().chain(tables).collect::<String>()).unwrap();
        Self::start(folder.path(), &controls.iter().map(|(name, _)| *name).collect::<Vec<_>>())
    }
}

impl Drop for Taps {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn expect(stream: &mut TcpStream, expected: &str) {
    let mut received = vec![0; expected.len()];
    stream.read_exact(&mut received).unwrap();
    assert_eq!(String::from_utf8_lossy(&received), expected);
}

#[test]
fn faults_that_never_reach_the_page_are_located_and_an_environment_switches_a_control_on() {
    let project = Project::new(
        "[[control]]\nname = 'slow'\nto = 'payment'\ncall = 'POST /charges'\ndelay = '2s'\nwhen = ['slow payment']\n\
         [[control]]\nname = 'free'\nfrom = 'orders'\nto = 'catalogue'\nset = { price = 0 }\n\
         [[control]]\nname = 'idle'\nto = 'payment'\ncall = '/refunds'\ndrop = true\n\
         [[requirement]]\nobject = 'Place order'\ncondition = 'slow payment'\nusers = 5\nmean = '2s'\n",
    );
    assert!(project.run("observe check", 2).to_string().contains("observe learn"));
    assert_eq!(project.run("observe learn", 0)["rows"], json!([1, 2, 3, 4, 5, 6, 7, 8]));
    project.limit_only("POST /charges", 1900);
    assert!(project.run("observe learn", 2).to_string().contains("--force"));
    assert_eq!(project.run("observe check", 0)["suspects"], json!([]));

    assert_eq!(project.blamed(" --control slow"), json!(["slow", ["payment"]]));
    assert_eq!(project.blamed(" --control free"), json!(["wrong_answer", ["catalogue"]]));
    assert!(project.run("observe check --control idle", 1)["problems"].to_string().contains("had no effect"));
    let wrong = |pointer| json!({ "kind": "wrong_value", "pointer": pointer, "operator": "nudge" });
    for (component, site, mut fault, kind) in [
        ("catalogue", "POST /reservations", json!({ "kind": "error", "status": 500 }), "wrong_status"),
        (
            "front",
            "GET /search > catalogue GET /products?q={q}",
            json!({ "kind": "extra_calls", "count": 3 }),
            "extra_call",
        ),
        ("orders", "POST /orders > catalogue POST /reservations", json!({ "kind": "missing_call" }), "missing_call"),
        ("orders", "POST /orders > payment POST /charges", wrong("/payer"), "wrong_request"),
        ("payment", "POST /charges", wrong("/amount"), "wrong_answer"),
    ] {
        (fault["component"], fault["site"]) = (component.into(), site.into());
        project.services.seed(Some(serde_json::from_value::<Fault>(fault).unwrap()));
        assert_eq!(project.blamed(""), json!([kind, [component]]), "{site}");
    }
    project.run("observe check --control unknown", 2);
    project.services.seed(None);

    let report = project.read("results/observation.html");
    let (page, marked) =
        (scraper::Html::parse_document(&report), scraper::Selector::parse("svg .suspect title").unwrap());
    assert_eq!(page.select(&marked).flat_map(|title| title.text()).collect::<Vec<_>>(), ["payment"]);
    let written = report + &project.read("saved/oracles.toml");
    let pool = project.read("data/users.csv");
    for secret in pool.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()).chain(["sample-payment-key"]) {
        assert!(!written.contains(secret), "{secret}");
    }

    let outcome = project.run("run --environment all --loops 2 --think 0", 1);
    let verdict = outcome["verdicts"].as_array().unwrap().last().unwrap();
    assert!(verdict["verdict"] != "pass" && verdict["measured"].as_f64().unwrap() >= 2000.0, "{verdict}");
    let run = &outcome["runs"][0];
    assert_eq!(run["failed_samples"], 0, "{run}");
    let payment = run["taps"].as_array().unwrap().iter().find(|tap| tap["to"] == "payment").unwrap();
    let by_action: Vec<_> =
        payment["actions"].as_array().unwrap().iter().map(|row| [&row["action"], &row["calls"]]).collect();
    assert_eq!(json!(by_action), json!([["Place order", 20], ["Send message", 10]]));
    assert!(payment["actions"][0]["total_s"].as_f64().unwrap() >= 20.0, "{payment}");
    let report = fs::read_to_string(Path::new(outcome["results"].as_str().unwrap()).join("report.html")).unwrap();
    assert!(report.contains("orders → payment"));
}

#[test]
fn both_kinds_of_tap_pass_messages_and_an_upgraded_connection_on_unchanged() {
    let talk = [
        (
            "PATCH /a%2Fb//c?x=%zz&x HTTP/1.1\r\nhOsT: shop.test\r\nX-Twice: 1\r\nX-Twice: 2\r\nContent-Length: 3\r\n\r\né!",
            "HTTP/1.1 418 Short And Stout\r\nSET-cookie: a=1\r\nSET-cookie: b=2\r\nContent-Length: 2\r\n\r\nok",
        ),
        ("HEAD / HTTP/1.1\r\nHost: a\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"),
        (
            "GET /events HTTP/1.1\r\nHost: a\r\n\r\n",
            "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n",
        ),
        // The stream's first piece has arrived before its end is sent.
        ("", "0\r\n\r\n"),
        (
            "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n",
            "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n",
        ),
        ("\0\u{1}raw", "\u{2}bytes"),
    ];
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let taps = Taps::before(server.local_addr().unwrap(), &[]);
    for to in ["web", "raw"] {
        let (mut client, mut upstream) = (taps.connect(to), None);
        for (request, answer) in talk {
            client.write_all(request.as_bytes()).unwrap();
            let upstream = upstream.get_or_insert_with(|| server.accept().unwrap().0);
            upstream.set_read_timeout(Some(PATIENCE)).unwrap();
            expect(upstream, request);
            upstream.write_all(answer.as_bytes()).unwrap();
            expect(&mut client, answer);
        }
        drop(upstream);
        assert_eq!(client.read(&mut [0]).unwrap(), 0);
    }
}

#[test]
fn controls_act_on_the_chosen_calls_only() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let controls = [
        ("down", "to = 'web'\ncall = 'GET /down/*'\nevery = 2\nstatus = 503\nbody = 'later'"),
        ("cut", "to = 'web'\ncall = '/cut'\ndrop = true"),
        ("set", "to = 'web'\ncall = '/set'\nset = { 'items[].price' = 0 }"),
        ("narrow", "to = 'web'\ncall = '/narrow'\nbandwidth = '100B/s'"),
        ("far", "to = 'raw'\ndelay = '300ms'"),
    ];
    let taps = Taps::before(server.local_addr().unwrap(), &controls);
    const BODY: &str = r#"{"items":[{"price":5},{"price":7}]}"#;
    thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let head = format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}", BODY.len());
            let _ = write!(stream, "{head}\r\n\r\n{BODY}");
        }
    });
    let get = |to: &str, path: &str, least_ms: u128| {
        let (mut stream, mut answer, start) = (taps.connect(to), String::new(), Instant::now());
        stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(start.elapsed().as_millis() >= least_ms, "{path}");
        answer.split_once("\r\n\r\n").map(|(head, body)| format!("{} {body}", &head[9..12]))
    };
    let plain = Some(format!("200 {BODY}"));
    let answers = ["/down/1", "/other", "/down/2?x", "/down/3"].map(|path| get("web", path, 0));
    assert_eq!(answers, [plain.clone(), plain.clone(), Some("503 later".to_owned()), plain.clone()]);
    assert_eq!(get("web", "/cut", 0), None);
    assert_eq!(get("web", "/set", 0).unwrap(), r#"200 {"items":[{"price":0},{"price":0}]}"#);
    assert_eq!([get("web", "/narrow", 340), get("raw", "/", 300)], [plain.clone(), plain]);
}
