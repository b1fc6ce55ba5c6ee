//! The adaptive workload: against a simulated app on a simulated clock, and briefly with real JMeter.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    fs,
    process::{Command, Output},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use loadsmith::{
    adapt::{Generator, Parameters, Pilot, Setting, Strategy},
    results::{Adaptation, Decision, Finding, Sample},
    session::Session,
};
use serde_json::{Value as Json, json};

const NAMES: [&str; 4] = ["Slow", "Search", "Steady", "Pay"];
const CAPACITIES: [u32; 4] = [5000, 83, 5000, 240];

fn session(names: &[&str], url: &str) -> Json {
    let case = |name: &&str| {
        let request = json!({
            "name": "GET", "role": "document", "connection": 1, "method": "GET",
            "url": [{ "origin": "base_url" }, "/"], "headers": [], "statuses": [200],
        });
        let action = json!({ "name": "Ask", "command": "open", "step": 1, "requests": [request] });
        json!({ "name": name, "steps": [{ "action": action }] })
    };
    json!({
        "version": 1, "name": "App", "trust": "system", "pools": [],
        "origins": [{ "name": "base_url", "url": url }], "test_cases": names.iter().map(case).collect::<Json>(),
    })
}

/// What the app sees of one request.
struct Visit<'a> {
    case: usize,
    users: &'a [u32],
    second: u64,
}

impl Visit<'_> {
    /// Search and Pay slow down a little, and the slowest test case does not.
    fn usual_ms(&self) -> u32 {
        let users = self.users[self.case].min(20);
        [400, 50 + 9 * users, 100, 50 + 4 * users][self.case]
    }

    fn is_over_capacity(&self) -> bool {
        self.users[self.case] > CAPACITIES[self.case]
    }
}

struct Simulation {
    parameters: Parameters,
    limits: Json,
    /// Whether the generator is saturated, by the users and the second.
    generator: fn(u32, u64) -> bool,
}

impl Simulation {
    fn new() -> Self {
        let parameters = Parameters { interval: Some(Duration::from_secs(3)), ..Parameters::default() };
        Self { parameters, limits: json!([]), generator: |_, _| false }
    }

    /// `app` gives the time of an answer, and whether it is a success. Users pause for a second.
    fn run(self, mut app: impl FnMut(&Visit) -> (u32, bool)) -> Adaptation {
        let requirements = json!({
            "id": "E1", "condition": "", "runnable": true, "constraints": [], "object_metric_pairs": self.limits,
        });
        let mut pilot = Pilot::new(Setting {
            parameters: self.parameters,
            session: Session::from_json("session", &session(&NAMES, "http://app").to_string()).unwrap(),
            requirements: serde_json::from_value(requirements).unwrap(),
            think: Some(Duration::from_secs(1)),
            think_factor: 1.0,
        });
        let labels = NAMES.map(|name| format!("{name}: Ask"));
        let (mut answers, mut next_starts) = (BinaryHeap::new(), NAMES.map(|_| Vec::new()));
        let mut random = fastrand::Rng::with_seed(1);
        for now in (0..).step_by(50) {
            let users = pilot.users().clone();
            for (case, starts) in next_starts.iter_mut().enumerate() {
                starts.resize_with(users[case] as usize, || now + random.u64(..=pilot.spread_ms()));
                for start in starts.iter_mut().filter(|start| **start <= now) {
                    let (elapsed, success) = app(&Visit { case, users: &users, second: now / 1000 });
                    answers.push(Reverse((now + u64::from(elapsed), case, elapsed, success)));
                    *start = now + u64::from(elapsed) + random.u64(500..1500);
                }
            }
            while let Some(&Reverse((_, case, elapsed, success))) = answers.peek().filter(|next| next.0.0 <= now) {
                let label = labels[case].as_str().into();
                pilot.add(now, case, &Sample { label, elapsed, success, is_transaction: true, ..Sample::default() });
                answers.pop();
            }
            let is_saturated = (self.generator)(users.iter().sum(), now / 1000);
            pilot.tick(now, Generator { is_behind: false, is_saturated });
            if pilot.is_over(now) {
                break;
            }
        }
        pilot.adaptation()
    }
}

fn refusing(visit: &Visit) -> (u32, bool) {
    (visit.usual_ms(), !visit.is_over_capacity())
}

#[track_caller]
fn assert_just_below(found: u32, limit: u32) {
    assert!((limit * 9 / 10..=limit).contains(&found), "{found} users for a limit of {limit}");
}

#[track_caller]
fn assert_found_capacities(found: &Adaptation) {
    assert_eq!(found.adaptive.finding, Finding::Stable);
    assert_just_below(found.stable_users["Search"], CAPACITIES[1]);
    assert_just_below(found.stable_users["Pay"], CAPACITIES[3]);
}

#[test]
fn bisecting_finds_each_limit_in_half_the_intervals_of_the_papers_strategies() {
    let found = Simulation::new().run(refusing);
    assert_eq!(found.sensitive, ["Search", "Pay"]);
    assert_eq!(found.adaptive.actions[0].name, "Search: Ask");
    assert_found_capacities(&found);
    assert_eq!(found.stable_users["Slow"], 10);
    for strategy in [Strategy::Min, Strategy::Max, Strategy::Random] {
        let mut simulation = Simulation::new();
        simulation.parameters.strategy = strategy;
        let theirs = simulation.run(refusing);
        assert_found_capacities(&theirs);
        let [ours, theirs] = [&found, &theirs].map(|it| it.adaptive.stable_after_intervals.unwrap());
        assert!(ours * 2 <= theirs, "{ours} intervals, and {theirs} with {strategy:?}");
    }
}

#[test]
fn a_bottleneck_that_all_share_limits_their_sum() {
    let found = Simulation::new().run(|visit| (visit.usual_ms(), visit.users.iter().sum::<u32>() <= 333));
    assert_just_below(found.stable_users.values().sum(), 333);
}

#[test]
fn one_test_cases_overload_is_not_taken_for_the_limit_of_another() {
    assert_found_capacities(&Simulation::new().run(|visit| {
        let is_well = !visit.is_over_capacity() && (visit.case != 3 || visit.users[1] < 2 * CAPACITIES[1] - 10);
        (visit.usual_ms(), is_well)
    }));
}

#[test]
fn an_app_that_only_slows_down_or_hangs_is_saturated_too() {
    for slow_ms in [2500, 60_000] {
        let app = |visit: &Visit| (if visit.is_over_capacity() { slow_ms } else { visit.usual_ms() }, true);
        // Each hang takes a minute to pass.
        let mut simulation = Simulation::new();
        simulation.parameters.duration = Duration::from_mins(15);
        assert_found_capacities(&simulation.run(app));
    }
}

#[test]
fn times_that_grow_in_step_with_the_seeds_are_no_collapse() {
    assert_found_capacities(&Simulation::new().run(|visit| {
        let queued_ms = 80 * visit.users[1].min(10);
        (if visit.case == 1 { queued_ms } else { visit.usual_ms() }, !visit.is_over_capacity())
    }));
}

#[test]
fn the_papers_rule_sees_slowness_only_through_a_time_limit() {
    let finding = |time_limit| {
        let mut simulation = Simulation::new();
        simulation.parameters = Parameters { strategy: Strategy::Max, time_limit, ..simulation.parameters };
        simulation.run(|visit| (if visit.is_over_capacity() { 1500 } else { visit.usual_ms() }, true)).adaptive.finding
    };
    assert_eq!([None, Some(Duration::from_secs(1))].map(finding), [Finding::Capped, Finding::Stable]);
}

#[test]
fn a_broken_requirement_is_saturation() {
    let metric = json!({
        "requirement": "R1", "description": "p95 <= 450 ms", "att_class": "time", "comparator": "<=",
        "value": 450, "unit": "ms", "percentile": 95, "counted": "",
    });
    let limits = json!([{ "object": "system", "scope": "system", "metric": metric }]);
    let app = |visit: &Visit| (if visit.is_over_capacity() { 500 } else { visit.usual_ms() }, true);
    assert_found_capacities(&Simulation { limits, ..Simulation::new() }.run(app));
}

#[test]
fn a_passing_fault_is_waited_out_and_a_lasting_one_lowers_the_load() {
    assert_found_capacities(&Simulation::new().run(|it| (it.usual_ms(), !it.is_over_capacity() && it.second != 400)));
    let found = Simulation::new().run(|visit| {
        let has_shrunk = visit.second > 300 && visit.case == 3 && visit.users[3] > 100;
        (visit.usual_ms(), !visit.is_over_capacity() && !has_shrunk)
    });
    assert_just_below(found.stable_users["Pay"], 100);
    assert_just_below(found.stable_users["Search"], CAPACITIES[1]);
}

#[test]
fn failures_that_come_at_any_load_do_not_hide_the_limit() {
    let mut count = 0;
    assert_found_capacities(&Simulation::new().run(|visit| {
        count += 1;
        (visit.usual_ms(), !visit.is_over_capacity() && count % 70 != 0)
    }));
}

#[test]
fn the_ceiling_and_the_generator_are_never_the_apps_limit() {
    let mut simulation = Simulation::new();
    simulation.parameters.most_users = 101;
    let capped = simulation.run(refusing).adaptive;
    assert_eq!(capped.finding, Finding::Capped);
    assert_eq!(capped.intervals.iter().map(|interval| interval.next_users).max(), Some(101));

    for generator in [|users, _| users > 150, |_, second| second % 30 < 3] {
        let found = Simulation { generator, ..Simulation::new() }.run(refusing);
        assert_eq!((found.adaptive.finding, found.stable_users.len()), (Finding::GeneratorSaturated, 0));
    }
}

#[test]
fn a_broken_app_has_no_stable_load_and_ends_the_run_early() {
    let found = Simulation::new().run(|_| (10, false)).adaptive;
    let last = found.intervals.last().unwrap();
    assert_eq!((found.finding, last.decision), (Finding::NoStableLoad, Decision::GiveUp));
    assert!(last.second < 180.0, "{}", last.second);
}

/// A rendered folder with the test cases A and B, and a server that counts the requests that it has at once.
struct Project {
    folder: tempfile::TempDir,
    most_at_once: Arc<AtomicU32>,
    _server: tokio::runtime::Runtime,
}

impl Project {
    fn new() -> Self {
        let server = tokio::runtime::Runtime::new().unwrap();
        let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (at_once, most_at_once) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
        let most = Arc::clone(&most_at_once);
        let answer = async move || {
            most.fetch_max(at_once.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_millis(400)).await;
            at_once.fetch_sub(1, Ordering::SeqCst);
        };
        server.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        let project = Self { folder: tempfile::tempdir().unwrap(), most_at_once, _server: server };
        fs::write(project.folder.path().join("session.json"), session(&["A", "B"], &url).to_string()).unwrap();
        assert!(project.loadsmith("render .").status.success());
        project
    }

    fn loadsmith(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loadsmith"));
        command.current_dir(&self.folder).args(arguments.split_whitespace()).output().unwrap()
    }

    fn run(&self, options: &str) -> Json {
        let output = self.loadsmith(&format!("run . --json --think 0 {options}"));
        assert!(output.status.code() < Some(2), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

/// What it finds depends on how busy this machine is, so that is left to the simulations.
#[test]
fn jmeter_changes_its_users_while_it_runs() {
    let project = Project::new();
    let outcome = project.run("--adapt --duration 20s --seed-users 1,4 --max-users 12 --interval 2s --results out");
    assert_eq!(outcome["runs"][0]["ending"], "finished");
    assert_eq!(outcome["adaptive"]["intervals"][0]["users"], json!({ "A": 1, "B": 1 }));
    let most_at_once = project.most_at_once.load(Ordering::SeqCst);
    assert!(most_at_once > 2, "{most_at_once}");
    assert_eq!(outcome["passed"], project.folder.path().join("saved/stable.json").exists());
    let report = fs::read_to_string(project.folder.path().join("out/report.html")).unwrap();
    assert!(report.contains(r#"<g class="decision raise">"#));
}

#[test]
fn the_saved_load_gives_each_test_case_its_own_users() {
    let project = Project::new();
    let environment =
        json!({ "id": "stable", "condition": "", "runnable": true, "constraints": [], "object_metric_pairs": [] });
    let stable = json!({ "version": 1, "users": { "A": 1, "B": 3 }, "think": null, "environment": environment });
    fs::create_dir(project.folder.path().join("saved")).unwrap();
    fs::write(project.folder.path().join("saved/stable.json"), stable.to_string()).unwrap();
    let outcome = project.run("--environment stable --users 4 --loops 2");
    let count = |row: usize| &outcome["runs"][0]["transactions"][row]["count"];
    assert_eq!([count(0), count(1)], [2, 6]);
}

#[test]
fn bad_options_are_refused_before_anything_is_written() {
    let project = Project::new();
    for (options, message) in [
        ("--strategy max", "--adapt"),
        ("--adapt --ratio 20/70", "add up to 100"),
        ("--adapt --seed-users 5,5", "a higher one"),
        ("--adapt --max-users 19", "phase 1 needs 20 users"),
        ("--adapt --duration 10s --interval 9s", "less than one interval"),
        ("--adapt --rate 5/s", "cannot be used with"),
        ("--environment stable", "--adapt` writes it"),
        ("--remote 127.0.0.1:x", "expected HOST"),
        ("--remote 127.0.0.1,127.0.0.1:1099", "twice"),
    ] {
        let output = project.loadsmith(&format!("run . {options}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(message), "{options}: {said}");
    }
    assert!(!project.folder.path().join("results").exists());
}
