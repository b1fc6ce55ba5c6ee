//! `observe`: learns what passes between an app's components, checks it later, and names the component at fault.

mod journal;
mod load;
mod playing;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::Serialize;

pub use self::load::{Watch, check_switches};
use self::playing::{Observer, action_names, tap_names};
use crate::{
    Error, Result,
    config::{self, Config},
    convert::{Connection, Playable, Progress, VerifyOptions},
    input::{LARGEST_SCRIPT, read_text},
    oracle::{self, Deviation, Kind, Oracles},
    output::Folder,
    process,
    proxy::taps::Taps,
    report,
    results::TapFigures,
    session::{Origin, TestCase},
    tap::{Architecture, Control, Sight, trace},
};

const REPORT: &str = "results/observation.html";
/// How many further plays must show a deviation that may be chance.
const CONFIRMATIONS: usize = 2;

pub struct Options {
    pub app: VerifyOptions,
    /// How often each test case is played.
    pub plays: usize,
    /// The first data row, from 1.
    pub row: Option<usize>,
}

#[derive(Debug, Default, Serialize)]
pub struct Observation {
    pub name: String,
    pub passed: bool,
    /// The components that can have caused the first deviation.
    pub suspects: Vec<String>,
    pub deviations: Vec<Deviation>,
    /// Why the check shows nothing, apart from deviations.
    pub problems: Vec<String>,
    pub notices: Vec<String>,
    /// The data rows that were played, from 1.
    pub rows: Vec<usize>,
    pub taps: Vec<TapFigures>,
    pub oracles: PathBuf,
    pub report: PathBuf,
}

/// `force` replaces oracles that were edited.
pub async fn learn(options: &Options, force: bool, progress: &dyn Progress) -> Result<Observation> {
    let playable = &Playable::open(&options.app)?;
    let Playable { folder, session, config, origins, pool, .. } = playable;
    let path = folder.root.join(oracle::FILE);
    if path.exists() && !force && Oracles::is_edited(&read_text(&path, LARGEST_SCRIPT)?) {
        return Err(Error::file("replace", &path, "it was edited").help("pass --force to learn it anew"));
    }
    let architecture = &Architecture::new(&config.taps, origins);
    let mut observer = Observer::start(playable, architecture, &[], progress)?;
    let mut oracles = Oracles { taps: tap_names(architecture), ..Oracles::default() };
    let mut rows = Rows::new(playable, options.row.unwrap_or(1))?;
    for case in session.running_cases() {
        let mut plays = Vec::new();
        for _ in 0..options.plays {
            let play = observer.play(case, rows.take()?).await;
            if let Some(failure) = play.failure {
                let help = "oracles are learned from a sound app, whose components call each other through the taps";
                return Err(Error::failed(format!("{}: {failure}", case.name)).help(help));
            }
            plays.push(play);
        }
        oracles.actions.extend(action_names(session, case));
        oracles.calls.extend(oracle::learn(&plays, architecture));
    }
    oracles.rows.clone_from(&rows.taken);
    write(&path, &oracles.to_toml())?;

    let mut observation = Observation { rows: rows.taken, ..Observation::default() };
    for tap in observer.figures().iter().filter(|tap| tap.sees != Sight::Nothing && tap.all.calls == 0) {
        let TapFigures { from, to, .. } = tap;
        observation
            .notices
            .push(format!("no call passed the tap {from} -> {to}; does {from} call its `listen` address?"));
    }
    if config.taps.is_empty() {
        observation.notices.push(format!("{} has no [[tap]], so the app counts as one component", config::FILE));
    }
    if (1..options.plays).contains(&pool.rows.len()) {
        let rows = pool.rows.len();
        observation.notices.push(format!("with only {rows} data rows, a value that depends on them can look constant"));
    }
    finish(observation, &observer)
}

/// With the controls of these names switched on.
pub async fn check(options: &Options, controls: &[String], progress: &dyn Progress) -> Result<Observation> {
    let playable = &Playable::open(&options.app)?;
    let architecture = &Architecture::new(&playable.config.taps, &playable.origins);
    let oracles = &read_oracles(playable, architecture)?;
    let mut rows = match options.row {
        Some(row) => Rows::new(playable, row)?,
        None => Rows { next: oracles.rows.last().copied().unwrap_or_default(), ..Rows::new(playable, 1)? },
    };
    let mut observer = Observer::start(playable, architecture, &named(&playable.config, controls)?, progress)?;
    let mut observation = Observation::default();
    for case in playable.session.running_cases() {
        for _ in 0..options.plays {
            let (deviations, unconfirmed) = confirmed(&mut observer, case, oracles, &mut rows).await?;
            let notice = |once: Deviation| format!("not confirmed: {}, {}: {}", once.action, once.tap, once.message);
            observation.notices.extend(unconfirmed.into_iter().map(notice));
            if !deviations.is_empty() {
                observation.deviations.extend(deviations);
                break;
            }
        }
    }
    observation.suspects = observation.deviations.first().map(|first| first.suspects.clone()).unwrap_or_default();
    observation.problems.extend(observer.taps.idle_controls().map(|name| idle_control(name)));
    finish(Observation { rows: rows.taken, ..observation }, &observer)
}

/// Runs the taps for others to use, such as `convert`. It needs only `loadsmith.toml`.
pub fn serve(root: &Path, controls: &[String], connection: &Connection) -> Result<Watch> {
    let folder = Folder::open(root)?;
    let config = folder.config()?;
    if config.taps.iter().all(|tap| tap.ends().is_none()) {
        let help = "add a [[tap]] with `from`, `to`, `listen` and `upstream`";
        return Err(Error::input(format!("{} has no tap to run", root.join(config::FILE).display())).help(help));
    }
    let session = crate::convert::session_and_config(&folder).map(|(session, ..)| session).unwrap_or_default();
    let route = connection.or_as_recorded(&session, &folder).route()?;
    Watch::start(&config, &named(&config, controls)?, &route, trace::labels(&session), &session.origins)
}

/// The deviations of a play that count, and those that may be chance and were not confirmed.
async fn confirmed(
    observer: &mut Observer<'_>,
    case: &TestCase,
    oracles: &Oracles,
    rows: &mut Rows<'_>,
) -> Result<(Vec<Deviation>, Vec<Deviation>)> {
    let (mut standing, mut unconfirmed) = (Vec::<Deviation>::new(), Vec::new());
    for attempt in 0..=CONFIRMATIONS {
        let play = observer.play(case, rows.take()?).await;
        let (doubtful, certain): (Vec<_>, Vec<_>) = oracle::deviations(oracles, &play, observer.architecture)
            .into_iter()
            .partition(|found| found.may_be_chance);
        if !certain.is_empty() {
            return Ok((certain, doubtful));
        }
        if attempt == 0 {
            standing.clone_from(&doubtful);
        }
        for earlier in std::mem::take(&mut standing) {
            match doubtful.iter().find(|again| again.is_like(&earlier)) {
                // Chance only adds time, so the least is the truest.
                Some(again) => standing.push(std::cmp::min_by_key(earlier, again.clone(), |found| found.excess)),
                None => unconfirmed.push(earlier),
            }
        }
        if standing.is_empty() {
            break;
        }
    }
    standing.sort_by_key(|found| (found.kind == Kind::Slow, std::cmp::Reverse(found.excess)));
    Ok((standing, unconfirmed))
}

fn read_oracles(playable: &Playable, architecture: &Architecture) -> Result<Oracles> {
    let Playable { folder, session, pool, .. } = playable;
    let (path, help) = (folder.root.join(oracle::FILE), "run `loadsmith observe learn` while the app is sound");
    let text =
        read_text(&path, LARGEST_SCRIPT).map_err(|error| if path.exists() { error } else { error.help(help) })?;
    let oracles = Oracles::from_toml(&path.to_string_lossy(), &text, &pool.names().collect_vec())?;
    let (taps, mut actions) =
        (tap_names(architecture), session.running_cases().flat_map(|case| action_names(session, case)));
    let change = if let Some(tap) = taps.iter().find(|tap| !oracles.taps.contains(tap)) {
        format!("without the tap {tap}")
    } else if let Some(tap) = oracles.taps.iter().find(|tap| !taps.contains(tap)) {
        format!("with the tap {tap}, which is gone")
    } else if let Some(action) = actions.find(|action| !oracles.actions.contains(action)) {
        format!("without the action \"{action}\"")
    } else {
        return Ok(oracles);
    };
    Err(Error::input(format!("{} was learned {change}", path.display())).help(help))
}

fn named<'a>(config: &'a Config, names: &[String]) -> Result<Vec<&'a Control>> {
    let find = |name: &String| {
        config.controls.iter().find(|control| control.name.get_ref() == name).ok_or_else(|| {
            let known = config.controls.iter().map(|control| format!("\"{}\"", control.name.get_ref())).join(", ");
            let help = if known.is_empty() { "add a [[control]]".to_owned() } else { format!("it has {known}") };
            Error::input(format!("{} has no control \"{name}\"", config::FILE)).help(help)
        })
    };
    names.iter().unique().map(find).collect()
}

fn idle_control(name: &str) -> String {
    format!("the control \"{name}\" had no effect: no call that it chooses passed its tap")
}

/// With each origin that a tap is in front of moved to that tap.
fn through_taps(origins: &[Origin], taps: &Taps) -> Vec<Origin> {
    let moved = |origin: &Origin| {
        let (tap, mut address) = taps.addresses().find(|(tap, _)| tap.serves(&origin.url))?;
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        // A byte relay passes TLS on, and an HTTP tap ends it.
        let scheme = origin.url.split("://").next().filter(|_| tap.sight() == Sight::Times).unwrap_or("http");
        Some(Origin { url: format!("{scheme}://{address}"), ..origin.clone() })
    };
    origins.iter().map(|origin| moved(origin).unwrap_or_else(|| origin.clone())).collect()
}

fn finish(observation: Observation, observer: &Observer) -> Result<Observation> {
    let Playable { folder, session, .. } = observer.playable;
    let observation = Observation {
        name: session.name.clone(),
        passed: observation.deviations.is_empty() && observation.problems.is_empty(),
        taps: observer.figures(),
        oracles: folder.root.join(oracle::FILE),
        report: folder.root.join(REPORT),
        ..observation
    };
    write(&observation.report, &report::observation(&observation, &observation.taps, &observation.suspects)?)?;
    let _ = observation.report.parent().map(process::restrict_to_owner);
    Ok(observation)
}

/// Whole or not at all.
fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.with_file_name("");
    let replace = || {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    replace().map_err(|cause| Error::file("write", path, cause))
}

/// Hands out one data row after the other.
struct Rows<'a> {
    playable: &'a Playable,
    /// From 0.
    next: usize,
    /// From 1.
    taken: Vec<usize>,
}

impl<'a> Rows<'a> {
    fn new(playable: &'a Playable, first: usize) -> Result<Self> {
        match playable.pool.rows.len() {
            rows if first > rows.max(1) => {
                Err(Error::input(format!("there is no data row {first}: the pool has {rows}")))
            }
            _ => Ok(Self { playable, next: first.saturating_sub(1), taken: Vec::new() }),
        }
    }

    fn take(&mut self) -> Result<usize> {
        let Playable { rows, pool, .. } = self.playable;
        let row = rows.for_replays(pool, self.next % pool.rows.len().max(1), 1)?[0];
        self.next = row + 1;
        self.taken.extend((!pool.rows.is_empty()).then_some(row + 1));
        Ok(row)
    }
}
