//! The engines of a remote or adaptive run while it lasts: it answers them, and notices when one is gone.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::{
    Progress,
    roster::{Effort, Member, State},
    shares,
};
use crate::{
    Error, Result,
    adapt::{Generator, Pilot},
    jmeter::{Channel, Message, NAP, Order, SHORTEST_OBSERVATION},
    output::Ledger,
    results::{Adaptation, Decision, Ending, Run, Sample},
};

/// The plan's sample for a `once` pool that has run out.
const OUT_OF_ROWS: &str = "Data pool";
/// The run's clock starts with the first sample, or this long after the first users.
const LONGEST_FIRST_ANSWER: Duration = Duration::from_secs(15);
const TIME_TO_STOP: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Crew(Arc<Mutex<Shared>>);

struct Shared {
    members: Vec<Member>,
    pilot: Option<Pilot>,
    ledger: Option<Ledger>,
    rampup: Duration,
    /// Of the latest order.
    serial: u64,
    first_report: Option<Instant>,
    started: Option<Instant>,
    is_stopping: bool,
    problems: Vec<String>,
}

impl Crew {
    pub fn new(names: Vec<String>, pilot: Option<Pilot>, ledger: Option<Ledger>, rampup: Duration) -> Self {
        Self(Arc::new(Mutex::new(Shared {
            members: names.into_iter().map(Member::new).collect(),
            pilot,
            ledger,
            rampup,
            serial: 1,
            first_report: None,
            started: None,
            is_stopping: false,
            problems: Vec::new(),
        })))
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn listen(&self, address: SocketAddr) -> Result<Channel> {
        let crew = self.clone();
        let channel = Channel::open(address, move |engine, message| crew.shared().answer(engine, message)).await;
        channel.map_err(|cause| Error::input(format!("cannot listen on {address}: {cause}")))
    }

    /// Returns the sample with the users of all engines. Each counts only its own, and its control thread too.
    pub fn observe<'a>(&self, sample: &Sample<'a>) -> Sample<'a> {
        let shared = &mut *self.shared();
        let now = shared.started.get_or_insert_with(Instant::now).elapsed().as_millis() as u64;
        if sample.label == OUT_OF_ROWS && !sample.success && !shared.is_stopping && shared.pilot.is_some() {
            shared.problems.push("the data pool ran out of unused rows, so the app's limit is unknown".to_owned());
            shared.is_stopping = true;
        }
        if let (Some(pilot), Some(case)) = (&mut shared.pilot, case_of(sample.thread)) {
            pilot.add(now, case, sample);
        }
        if sample.users == 0 {
            return sample.clone();
        }
        let is_own = |member: &Member| {
            sample.thread.strip_prefix(member.name.as_bytes()).is_some_and(|rest| rest.starts_with(b"-"))
        };
        let engine = shared.members.iter().position(is_own).unwrap_or_default();
        shared.members[engine].users = (sample.users - 1).max(1);
        Sample { users: shared.members.iter().map(|member| member.users).sum(), ..sample.clone() }
    }

    /// Returns why the run cannot go on.
    pub fn tick(&self, progress: &dyn Progress) -> Option<Ending> {
        let mut shared = self.shared();
        let (is_short_handed, line) = (shared.members.iter().any(Member::is_missing), shared.steer());
        drop(shared);
        line.inspect(|line| progress.say(line));
        is_short_handed.then_some(Ending::EngineLost)
    }

    /// Ending the client does not end the load on remote engines.
    pub async fn dismiss(&self) {
        self.shared().is_stopping = true;
        let asked = Instant::now();
        let is_at_work = |member: &Member| member.state == State::Joined && !member.is_missing();
        while asked.elapsed() < TIME_TO_STOP && self.shared().members.iter().any(is_at_work) {
            tokio::time::sleep(NAP).await;
        }
    }

    pub fn complete(&self, run: &mut Run, is_remote: bool) -> Option<Adaptation> {
        let shared = &mut *self.shared();
        let members = shared.members.iter();
        let is_absent = |member: &&Member| match run.ending {
            Ending::Interrupted | Ending::KeptFailing | Ending::Overran => false,
            Ending::EngineLost => member.is_missing(),
            _ => is_remote || member.state == State::Lost,
        };
        let absences: Vec<_> = members.clone().filter(is_absent).filter_map(Member::absence).collect();
        run.problems.splice(..0, absences.into_iter().chain(shared.problems.drain(..)));
        run.notices.extend(members.clone().filter_map(Member::wrong_clock));
        let percents = members.filter_map(|member| member.overall.cpu_percent(SHORTEST_OBSERVATION));
        run.generator_cpu_percent = percents.reduce(f64::max);
        let pilot = shared.pilot.as_ref()?;
        run.notices.extend(pilot.doubts());
        Some(pilot.adaptation())
    }
}

impl Shared {
    fn answer(&mut self, engine: usize, message: Message) -> Order {
        let Some(member) = self.members.get_mut(engine).filter(|member| member.state != State::Lost) else {
            return Order::Stop;
        };
        member.heard = Instant::now();
        match message {
            Message::Join { clock_ms } => {
                let error_ms = jiff::Timestamp::now().as_millisecond().abs_diff(clock_ms as i64);
                (member.state, member.clock_error) = (State::Joined, Duration::from_millis(error_ms));
                let is_early = self.members.iter().any(|member| member.state == State::Expected);
                if self.is_stopping {
                    self.members[engine].state = State::Done;
                    return Order::Stop;
                }
                return if is_early { Order::Wait } else { Order::Go };
            }
            Message::Row(hash) => return self.note(&hash),
            Message::Report { obeyed, busy_ms, napped_ms } => {
                member.obeyed = obeyed;
                member.recent.add(busy_ms, napped_ms);
                if self.first_report.get_or_insert_with(Instant::now).elapsed() >= self.rampup {
                    member.overall.add(busy_ms, napped_ms);
                }
            }
            Message::Done => (member.state, member.users) = (State::Done, 0),
            Message::Lost => member.state = State::Lost,
        }
        match &self.pilot {
            _ if self.is_stopping => Order::Stop,
            None => Order::Go,
            Some(pilot) => {
                let users = shares::of_engine(pilot.users(), &vec![1; pilot.users().len()], engine, self.members.len());
                Order::Users { serial: self.serial, spread_ms: pilot.spread_ms(), users }
            }
        }
    }

    fn note(&mut self, hash: &str) -> Order {
        match self.ledger.as_ref().map(|ledger| ledger.note([hash.to_owned()])) {
            Some(Ok(())) => return Order::Noted,
            Some(Err(error)) if !self.problems.contains(&error.message) => self.problems.push(error.message),
            _ => {}
        }
        Order::Stop
    }

    /// Returns a line for the live view, where there is news.
    fn steer(&mut self) -> Option<String> {
        let pilot = self.pilot.as_mut().filter(|_| !self.is_stopping)?;
        if self.first_report?.elapsed() > LONGEST_FIRST_ANSWER {
            self.started.get_or_insert_with(Instant::now);
        }
        let now = self.started?.elapsed().as_millis() as u64;
        self.is_stopping = pilot.is_over(now);
        let generator = Generator {
            is_behind: self.members.iter().any(|member| member.obeyed < self.serial),
            is_saturated: self.members.iter().any(|member| member.recent.is_saturated()),
        };
        let before = pilot.users().clone();
        let previous = pilot.last_decision();
        let interval = pilot.tick(now, generator).cloned();
        // Starting users is work that says nothing of the load that they make.
        if interval.is_some() || generator.is_behind {
            self.members.iter_mut().for_each(|member| member.recent = Effort::default());
        }
        self.serial += u64::from(*pilot.users() != before);
        let is_news = |decision| decision != Decision::Hold || previous != Some(Decision::Hold);
        interval.filter(|interval| is_news(interval.decision)).map(|interval| format!("  {interval}"))
    }
}

/// JMeter names a thread `NAME GROUP-THREAD`, and counts groups from 1.
fn case_of(thread: &[u8]) -> Option<usize> {
    let numbers = str::from_utf8(thread.rsplit(|byte| *byte == b' ').next()?).ok()?;
    numbers.split_once('-')?.0.parse::<usize>().ok()?.checked_sub(1)
}
