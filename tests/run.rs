//! `loadsmith run` with real JMeter, found through `JMETER_HOME`, against the sample shop.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value as Json, json};
use tempfile::TempDir;

const PASSWORD: &str = "Maple&river";

/// A rendered folder whose one test case gets a cookie, then asks for the sign-in page.
struct Project {
    folder: TempDir,
    shop_url: String,
    _shop: tokio::runtime::Runtime,
}

impl Project {
    fn new(sign_in_status: u16) -> Self {
        let shop = tokio::runtime::Runtime::new().unwrap();
        let listener = shop.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let shop_url = format!("http://{}", listener.local_addr().unwrap());
        shop.spawn(async { axum::serve(listener, sample_shop::router(Default::default())).await });

        let action = |name: &str, path: &str, status: u16| {
            let password = json!({ "column": "password", "transforms": ["form_encode"] });
            let request = json!({
                "name": format!("GET {path}"), "role": "document", "connection": 1, "method": "GET",
                "url": [{ "origin": "base_url" }, format!("{path}?p="), password], "headers": [], "statuses": [status],
            });
            json!({ "action": { "name": name, "command": "open", "step": 1, "requests": [request] } })
        };
        let steps = [action("Open", "/", 303), action("Next", "/login", sign_in_status)];
        let project = Self { folder: tempfile::tempdir().unwrap(), shop_url, _shop: shop };
        fs::create_dir(project.path("data")).unwrap();
        project.write("data/users.csv", format!("password\n{PASSWORD}\n"));
        project.write("loadsmith.toml", "[workload]\nthink = \"20ms\"\n");
        project.write(
            "session.json",
            json!({
                "version": 1, "name": "Shop", "trust": "system",
                "origins": [{ "name": "base_url", "url": project.shop_url }],
                "pools": [{ "name": "users", "columns": ["password"], "holds_password": true, "key_columns": 1 }],
                "test_cases": [{ "name": "Visit", "steps": steps }],
            }),
        );
        let rendered = loadsmith().arg("render").arg(project.folder.path()).output().unwrap();
        assert!(rendered.status.success(), "{}", stderr(&rendered));
        project
    }

    fn healthy() -> Self {
        Self::new(200)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    fn command(&self, options: &str) -> Command {
        let mut command = loadsmith();
        command.current_dir(self.folder.path()).args(["run", ".", "--json"]).args(options.split_whitespace());
        command
    }

    fn run(&self, options: &str, exit_code: i32) -> Json {
        summary(&self.command(options).output().unwrap(), exit_code)
    }
}

fn loadsmith() -> Command {
    Command::new(env!("CARGO_BIN_EXE_loadsmith"))
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn summary(output: &Output, exit_code: i32) -> Json {
    assert_eq!(output.status.code(), Some(exit_code), "{}{}", stderr(output), String::from_utf8_lossy(&output.stdout));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn column(rows: &Json, keys: &[&str]) -> Json {
    rows.as_array().unwrap().iter().map(|row| keys.iter().map(|key| row[key].clone()).collect::<Json>()).collect()
}

fn parameter(id: &str, aspect: &str, comparator: &str, value: f64, unit: &str) -> Json {
    json!({
        "requirement": id, "description": format!("{comparator} {value} {unit}"), "att_class": aspect,
        "comparator": comparator, "value": value, "unit": unit, "percentile": null, "counted": "",
    })
}

#[test]
fn a_plain_run_says_what_it_will_do_and_keeps_its_results() {
    let project = Project::healthy();
    let output = project.command("--users 2 --loops 3").output().unwrap();
    let summary = summary(&output, 0);
    let announcement = format!("Running the plan against {}: 2 users, 3 loops", project.shop_url);
    assert!(stderr(&output).starts_with(&announcement), "{}", stderr(&output));
    let counts = column(&summary["runs"][0]["transactions"], &["label", "count", "errors"]);
    assert_eq!(counts, json!([["Open", 6, 0], ["Next", 6, 0], ["Visit", 6, 0]]));
    let results = project.path(summary["results"].as_str().unwrap());
    for file in ["results.jtl", "summary.json", "junit.xml", "report.html"] {
        assert!(results.join(file).is_file(), "{file}");
    }
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&results.metadata().unwrap()) & 0o777, 0o700);
    assert_eq!(fs::read_dir(project.path("jmeter")).unwrap().count(), 1);
}

#[test]
fn a_run_that_keeps_failing_is_stopped_and_its_first_response_kept_masked() {
    let project = Project::new(201);
    let run = &project.run("--duration 90s --rampup 0 --results out", 1)["runs"][0];
    assert_eq!(run["ending"], "kept-failing");
    assert_eq!(column(&run["failures"], &["label", "status"]), json!([["GET /login", "200"]]));
    let body = run["failures"][0]["body"].as_str().unwrap();
    assert!(body.contains("Sign in") && body.contains("value=***"), "{body}");
    for file in ["summary.json", "junit.xml", "report.html", "jmeter.out"] {
        assert!(!fs::read_to_string(project.path("out").join(file)).unwrap().contains("Maple"), "{file}");
    }
}

#[test]
fn a_run_without_samples_fails() {
    let project = Project::healthy();
    let plan = fs::read_to_string(project.path("jmeter/plan.jmx")).unwrap();
    project.write("jmeter/plan.jmx", plan.replace("users.csv", "missing.csv"));
    let problem = &project.run("", 1)["runs"][0]["problems"][0];
    assert!(problem.as_str().unwrap().starts_with("JMeter made no samples"), "{problem}");
}

#[test]
fn every_requirement_gets_a_verdict_and_only_passes_exit_with_zero() {
    let project = Project::healthy();
    let environment = |id: &str, constraint: Json| {
        let pair = json!({ "object": "shop", "scope": "system", "metric": parameter("T", "time", "<=", 60e3, "ms") });
        json!({
            "id": id, "condition": "", "runnable": true, "constraints": [constraint], "object_metric_pairs": [pair],
        })
    };
    let environments = [
        environment("E1", parameter("U", "capacity", ">=", 2.0, "users")),
        environment("E2", parameter("M", "resource", "<=", 1e9, "bytes")),
    ];
    let vague = json!({ "code": "unquantified", "ids": ["V"], "rows": [4], "message": "no number", "question": "" });
    project.write("environments.json", json!({ "version": 1, "environments": environments, "errors": [vague] }));

    let verdicts = &project.run("--environment all --loops 30", 1)["verdicts"];
    let expected = json!([
        ["E1", "U", "pass", 2.0],
        ["E1", "T", "pass", 60e3],
        ["E2", "M", "not-judged", 1e9],
        ["E2", "T", "not-judged", 60e3],
        [null, "V", "not-judged", null],
    ]);
    assert_eq!(column(verdicts, &["environment", "requirement", "verdict", "limit"]), expected);
    assert_eq!(project.run("--environment E1 --loops 30", 0)["verdicts"][0]["measured"], 2.0);
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_keeps_what_was_measured_and_leaves_no_process() {
    use rustix::process::{Pid, Signal, kill_process};

    let project = Project::healthy();
    let mut command = project.command("--duration 90s --rampup 0 --results out");
    let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    while fs::read_to_string(project.path("out/results.jtl")).map_or(0, |rows| rows.lines().count()) < 10 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let results = project.path("out").canonicalize().unwrap();
    let jmeters = || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        processes.filter(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == results)).count()
    };
    assert_eq!(jmeters(), 1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let summary = summary(&child.wait_with_output().unwrap(), 130);
    assert!(summary["runs"][0]["samples"].as_u64().unwrap() >= 9);
    assert!(project.path("out/report.html").is_file());
    assert_eq!(jmeters(), 0);
}

#[test]
fn bad_arguments_are_refused_before_anything_is_written() {
    let project = Project::healthy();
    for (options, message) in [
        ("--rate 5", "is not a rate"),
        ("--duration 5s --rampup 5s", "leaves nothing"),
        ("-J users=9", "use --users"),
        ("--map cdn=http://127.0.0.1", "no origin `cdn`"),
        ("--environment E1", "environments.json"),
        ("--results data", "holds other files"),
    ] {
        let output = project.command(options).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{options}");
        assert!(stderr(&output).contains(message), "{}", stderr(&output));
    }
    assert!(!project.path("results").exists());
}

/// Requests and transactions of very different counts, and a transaction that sent nothing.
fn write_random_results(path: &Path, count: u64) {
    let mut random = fastrand::Rng::with_seed(4);
    let mut rows = String::from(
        "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,failureMessage,\
         bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n",
    );
    for index in 0..count {
        let within =
            |count: u32| format!("\"Number of samples in transaction : {count}, number of failing samples : 0\"");
        let (label, message) = match random.u32(..1000) {
            0 => ("GET /rare", "OK".to_owned()),
            1..10 => ("\"Pay, at last\"", within(0)),
            10..100 => ("\"Pay, at last\"", within(2)),
            100..200 => ("GET /-0", "OK".to_owned()),
            _ => ("GET /", "OK".to_owned()),
        };
        // Times drift upwards, so that percentiles of only the latest samples would differ.
        let elapsed = index / 50 + (random.f64().powi(4) * 5000.0) as u64;
        let (start, success) = (1_700_000_000_000 + index * 7 + random.u64(..500), random.u32(..50) > 0);
        rows += &format!("{start},{elapsed},{label},200,{message},T 1-1,text,{success},,9,9,5,5,null,1,30,0\n");
    }
    fs::write(path, rows).unwrap();
}

#[test]
fn the_statistics_agree_with_jmeters_report_generator() {
    // More than the 20,000 latest samples that the generator's percentiles use by default.
    const SAMPLES: u64 = 30_000;
    let folder = tempfile::tempdir().unwrap();
    write_random_results(&folder.path().join("r.jtl"), SAMPLES);
    let mut generator = Command::new(loadsmith::jmeter::find_start_script().expect("JMETER_HOME is set"));
    generator.args(["-g", "r.jtl", "-o", "report", &format!("-Jjmeter.reportgenerator.statistic_window={SAMPLES}")]);
    let generated = generator.current_dir(&folder).output().unwrap();
    assert!(generated.status.success(), "{}", String::from_utf8_lossy(&generated.stdout));
    let theirs: Json =
        serde_json::from_slice(&fs::read(folder.path().join("report/statistics.json")).unwrap()).unwrap();

    let output = loadsmith().current_dir(&folder).args(["run", "--json", "--from-results", "r.jtl"]).output().unwrap();
    let run = &summary(&output, 1)["runs"][0];
    let rows = ["transactions", "requests"].into_iter().flat_map(|kind| run[kind].as_array().unwrap());
    let rows: Vec<_> = rows.chain([&run["total"]]).collect();
    assert_eq!(rows.len(), theirs.as_object().unwrap().len());
    for row in rows {
        for (our_name, their_name) in [
            ("count", "sampleCount"),
            ("errors", "errorCount"),
            ("mean_ms", "meanResTime"),
            ("min_ms", "minResTime"),
            ("p50_ms", "medianResTime"),
            ("p90_ms", "pct1ResTime"),
            ("p95_ms", "pct2ResTime"),
            ("p99_ms", "pct3ResTime"),
            ("max_ms", "maxResTime"),
            ("per_s", "throughput"),
        ] {
            let label = row["label"].as_str().unwrap();
            let (ours, theirs) = (row[our_name].as_f64().unwrap(), theirs[label][their_name].as_f64().unwrap());
            assert!((ours - theirs).abs() <= 1e-9 * theirs, "{our_name} of {label}: {ours}, and JMeter has {theirs}");
        }
    }
}
