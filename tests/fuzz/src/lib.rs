//! Takes arbitrary bytes through a reader and through what follows it. An error is fine, and a panic is a finding.

mod traffic;
mod workbook;

use std::{collections::BTreeMap, sync::LazyLock};

use loadsmith::{
    Error, Result,
    config::Config,
    correlate::{self, Input},
    data::Pool,
    diff,
    environment::{self, Environments},
    har, infer,
    network::Wait,
    network_file::Saved,
    oracle::Oracles,
    program::junit,
    recording::{Bodies, Exchange},
    render::{self, Material, Templates},
    requirements::Requirements,
    results,
    script::{Choice, Project, selenese, side, watin},
    session::Session,
    stored,
};

const FILE: &str = "input";

static POOL: LazyLock<Pool> = LazyLock::new(|| {
    Pool::from_csv("users.csv", include_str!("../../../samples/shop/users.csv"), &[]).expect("the sample is valid")
});

static SESSION: LazyLock<Session> = LazyLock::new(|| {
    Session::from_json(FILE, include_str!("../../formats/session-1.json")).expect("the sample is valid")
});

/// `reader` is the name of a folder in `corpus`.
pub fn read(reader: &str, bytes: &[u8]) -> Result<()> {
    let text = &String::from_utf8_lossy(bytes);
    match reader {
        "side" => bind(&side::read(FILE, text)?),
        "selenese" => bind(&selenese::read(FILE, text, &|link| Ok((link.to_owned(), text.to_string())))?),
        "watin" => bind(&watin::read(FILE, text)?),
        "pool" => Pool::from_csv(FILE, text, &["username"]).map(|pool| drop((pool.richest_first(), pool.to_csv()))),
        "workbook" => {
            let zipped = workbook::around(text);
            Pool::from_workbook(FILE, &zipped, &[]).and(Requirements::from_xlsx(FILE, &zipped)).map(drop)
        }
        "settings" => Config::from_toml(FILE, text).map(drop),
        "requirements" => Requirements::from_csv(FILE, text).map(|all| drop((all.environments(true), all.to_csv()))),
        "results" => results::read_samples(FILE, bytes, |sample| _ = sample.end()).map(drop),
        "oracles" => Oracles::from_toml(FILE, text, &["username"]).map(|oracles| drop(oracles.to_toml())),
        "junit" => junit::parse(FILE, text, 0).map(drop),
        "network" => predict(&Saved::from_json(FILE, text)?),
        "session" => write_scripts(&Session::from_json(FILE, text)?, &Environments::default()),
        "environments" => write_scripts(&SESSION, &stored::from_json(FILE, text, environment::VERSION)?),
        "har" => {
            let mut bodies = Bodies::default();
            let exchanges = har::read(FILE, bytes, &|_| None, &mut bodies)?.exchanges;
            correlate(vec![exchanges], bodies)
        }
        "traffic" => {
            let mut bodies = Bodies::default();
            let replays = [0, 1].map(|replay| traffic::exchanges(text, replay, &mut bodies));
            correlate(replays.into(), bodies)
        }
        _ => panic!("there is no reader `{reader}`"),
    }
}

fn bind(project: &Project) -> Result<()> {
    project.choose(&Choice::default())?.bind(&POOL)
}

fn predict(saved: &Saved) -> Result<()> {
    for network in &saved.networks {
        let wait = Wait::under(network.condition)?;
        drop((network.purpose(), saved.steps.iter().map(|step| step.predict(&wait)).collect::<Vec<_>>()));
    }
    Ok(())
}

fn write_scripts(session: &Session, environments: &Environments) -> Result<()> {
    assert!(diff::changes(session, session).is_empty());
    let (workload, uploads) = (&Config::default().workload, &BTreeMap::new());
    let material = Material { session, workload, environments, pool: &POOL, uploads };
    render::render(&material, &Templates::built_in(), &["jmeter", "locust", "opensta"].map(String::from)).map(drop)
}

/// What correlation writes must also be a session that can be read back.
fn correlate(replays: Vec<Vec<Exchange>>, mut bodies: Bodies) -> Result<()> {
    let mut pool = POOL.clone();
    let mut recordings: Vec<_> = replays.into_iter().map(|exchanges| infer::recording("Test", exchanges)).collect();
    for recording in &mut recordings {
        infer::add_steps(recording, &[], infer::Pauses::OfAPerson, (&pool, None), &mut bodies);
    }
    if recordings.iter().any(|recording| recording.exchanges.is_empty()) {
        return Err(Error::input("no traffic"));
    }
    infer::align_steps(&mut recordings);
    infer::differences_to_columns(&mut recordings, &mut pool);
    let (config, rejected, tests) = (&Config::default(), &BTreeMap::new(), &[recordings]);
    let input = Input { name: "Test", tests, bodies: &bodies, pool: &pool, config, allowed_hosts: &[], rejected };
    let session = correlate::correlate(&input)?.session;
    if !session.test_cases.is_empty() {
        assert_eq!(Session::from_json(FILE, &stored::to_json(&session)).err().map(|error| error.message), None);
    }
    Ok(())
}
