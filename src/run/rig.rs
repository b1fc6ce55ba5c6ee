//! Prepares a run whose engines follow loadsmith: a remote one, an adaptive one, or both.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    time::Duration,
};

use itertools::Itertools;

use super::{crew::Crew, runner::Runner, shares};
use crate::{
    Error, Result,
    adapt::Pilot,
    input::{LARGEST_DATA, read_text},
    jmeter::{Channel, File, Harness, Remote, Share},
    results::Load,
    session::FILES_FOLDER,
    workload::PoolUse,
};

/// The client and each engine hold them several times over, as text.
const MOST_SHIPPED_BYTES: usize = 64 << 20;

pub struct Rig {
    pub crew: Crew,
    pub remote: Option<Remote>,
    /// For the copy of the plan.
    pub elements: String,
    _channel: Channel,
}

impl Rig {
    /// `None` for a run that needs no control.
    pub async fn new(runner: &Runner<'_>, load: &Load, pilot: Option<Pilot>) -> Result<Option<Self>> {
        let Runner { options, session, config, folder, .. } = *runner;
        // An engine without users would have nothing to do.
        let hosts = &options.remote[..options.remote.len().min(load.users as usize)];
        if hosts.is_empty() && pilot.is_none() {
            return Ok(None);
        }
        let is_steered = pilot.is_some();
        let remote = (!hosts.is_empty()).then(|| Remote::new(hosts, options.control_address)).transpose()?;
        let pool = session.pools.first().filter(|_| remote.is_some() && config.workload.pool == PoolUse::Once);
        let ledger = pool.map(|file| folder.ledger(&file.name, file.key_columns));
        let (mut engines, mut common_files) = (Vec::new(), Vec::new());
        if remote.is_some() {
            let pool = folder.pool(session)?;
            let rows = ledger.as_ref().map_or(Ok((0..pool.rows.len()).collect()), |ledger| ledger.unused(&pool))?;
            let takers = if is_steered { hosts.len() } else { load.users as usize };
            // A single row holds the script's constants, which all users share.
            let pools = match rows.len() {
                _ if session.pools.is_empty() => vec![pool; hosts.len()],
                1 if ledger.is_none() => vec![pool; hosts.len()],
                _ => shares::of_pool(&pool, &rows, takers, hosts.len())?,
            };
            let share = |(engine, host): (usize, String)| Share {
                host,
                variables: if is_steered { Vec::new() } else { variables(runner, load, engine, hosts.len()) },
                files: Vec::from_iter(
                    session.pools.first().map(|file| File { path: file.path(), content: pools[engine].to_csv() }),
                ),
            };
            engines = hosts.iter().map(ToString::to_string).enumerate().map(share).collect();
            let upload = |(name, content)| File { path: format!("{FILES_FOLDER}/{name}"), content: Vec::from(content) };
            common_files = folder.uploads()?.into_iter().map(upload).collect();
            refuse_too_much(engines.iter().flat_map(|share| &share.files).chain(&common_files))?;
        }

        let names = if hosts.is_empty() { vec!["on this machine".to_owned()] } else { names_of(&engines) };
        let notes_rows = ledger.is_some();
        let crew = Crew::new(names, pilot, ledger, Duration::from_secs(load.rampup_seconds));
        let local = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let channel = crew.listen(remote.as_ref().map_or(local, |remote| remote.own_address)).await?;
        let (cases, common_files) = (session.running_cases().count(), &common_files);
        let harness = Harness { channel: &channel, cases, engines: &engines, common_files, notes_rows, is_steered };
        Ok(Some(Self { crew, remote, elements: harness.elements(), _channel: channel }))
    }
}

fn names_of(engines: &[Share]) -> Vec<String> {
    engines.iter().map(|share| share.host.clone()).collect()
}

/// An engine takes as much of a test case's rate as it has of its users.
fn variables(runner: &Runner, load: &Load, engine: usize, engines: usize) -> Vec<(String, String)> {
    let all = shares::by_weight(load.users, &runner.weights);
    let own = shares::of_engine(&all, &all, engine, engines);
    let of_case = |(case, id): (usize, String)| {
        let share = f64::from(own[case]) / f64::from(all[case].max(1));
        [(format!("plan.users.{id}"), own[case].to_string()), (format!("plan.share.{id}"), share.to_string())]
    };
    shares::case_ids(runner.session).into_iter().enumerate().flat_map(of_case).collect_vec()
}

fn refuse_too_much<'a>(files: impl Iterator<Item = &'a File>) -> Result<()> {
    if files.map(|file| file.content.len()).sum::<usize>() > MOST_SHIPPED_BYTES {
        let limit = MOST_SHIPPED_BYTES >> 20;
        return Err(Error::input(format!(
            "the data rows and uploads are over {limit} MiB, too much to send to engines"
        )));
    }
    Ok(())
}

/// An edited plan may no longer have the parts through which its users are set.
pub fn refuse_unfit_plan(plan: &Path, ids: &[String]) -> Result<()> {
    let text = read_text(plan, LARGEST_DATA)?;
    let places: Option<Vec<_>> = ids.iter().map(|id| text.find(&format!("${{plan.users.{id}}}"))).collect();
    if places.is_some_and(|places| places.is_sorted()) && text.matches("<ThreadGroup ").count() == ids.len() {
        return Ok(());
    }
    let help = "write it again with `loadsmith render --target jmeter --force`";
    Err(Error::file("set the users of", plan, "its thread groups are not the generated ones").help(help))
}
