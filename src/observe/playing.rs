//! Plays test cases with one user while the taps watch.

use std::sync::Arc;

use itertools::Itertools;

use super::{journal::Journal, through_taps};
use crate::{
    Result,
    convert::{Playable, Progress},
    names::Namespace,
    oracle::Play,
    player::LoneUser,
    proxy::taps::{Taps, Watcher, clock},
    results::{TapFigures, TapTally},
    session::{Session, TestCase},
    tap::{Architecture, Call, Control, Ending, Sight, trace},
};

pub struct Observer<'a> {
    pub playable: &'a Playable,
    pub architecture: &'a Architecture,
    pub taps: Taps,
    journal: Arc<Journal>,
    tally: TapTally,
    progress: &'a dyn Progress,
}

/// The names of the test case's actions in the oracles. They tell the passes of a loop apart.
pub fn action_names(session: &Session, case: &TestCase) -> Vec<String> {
    let owner = if session.test_cases.len() > 1 { format!("{}: ", case.name) } else { String::new() };
    let mut names = Namespace::default();
    case.actions().map(|action| names.claim_label(&format!("{owner}{}", action.name))).collect()
}

/// What the oracles hold for: with other taps, the same calls would have other own times.
pub fn tap_names(architecture: &Architecture) -> Vec<String> {
    architecture.links.iter().filter(|link| link.sight != Sight::Nothing).map(|link| link.name()).collect()
}

impl<'a> Observer<'a> {
    pub fn start(
        playable: &'a Playable,
        architecture: &'a Architecture,
        controls: &[&Control],
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let Playable { session, config, route, .. } = playable;
        let journal = Arc::new(Journal::default());
        let taps = Taps::start(&config.taps, controls, route, Arc::<Journal>::clone(&journal))?;
        let actions = session.running_cases().flat_map(|case| action_names(session, case)).collect();
        Ok(Self { playable, architecture, taps, journal, tally: TapTally::new(actions), progress })
    }

    pub async fn play(&mut self, case: &TestCase, row: usize) -> Play {
        let Playable { session, pool, origins, .. } = self.playable;
        let with_row = if pool.rows.is_empty() { String::new() } else { format!(", data row {}", row + 1) };
        self.progress.phase(&format!("{}{with_row}", case.name), 0);
        let origins = &through_taps(origins, &self.taps);
        let stage = crate::player::Stage { origins, ..self.playable.stage() };
        let mut user = LoneUser::new(&stage, row);
        let holds_password = session.pools.iter().any(|pool| pool.holds_password);
        let mut play = Play { cells: pool.row(row), holds_password, ..Play::default() };
        for (action, name) in case.actions().zip(action_names(session, case)) {
            play.actions.push((name, clock()));
            for request in &action.requests {
                let start = clock();
                play.failure = user.play(action, request).await.err().map(|failure| failure.message);
                if self.architecture.entrance_is_implied {
                    let link = self.architecture.entrance;
                    let call = Call { link, start, end: clock(), ending: Ending::Passed, ..Call::default() };
                    self.journal.ended(self.journal.began(&call), call);
                }
                if play.failure.is_some() {
                    break;
                }
            }
            play.private.extend(user.private());
            if self.taps.addresses().next().is_some() {
                self.journal.settle().await;
            }
            if play.failure.is_some() {
                break;
            }
        }
        self.taps.end_turns();
        play.private = play.private.into_iter().unique().collect();
        play.calls = self.journal.take();
        play.end = clock();
        for call in &mut play.calls {
            call.mark =
                play.actions.iter().rfind(|(_, start)| *start <= call.start).map(|(name, _)| trace::mark_of(name));
            self.tally.add(call);
        }
        play
    }

    pub fn figures(&self) -> Vec<TapFigures> {
        self.tally.figures(self.architecture)
    }
}
