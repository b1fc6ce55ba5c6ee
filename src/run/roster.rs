//! What is known of each engine from its messages.

use std::time::{Duration, Instant};

use crate::jmeter::{NAP, PATIENCE};

/// Long enough for a slow machine to start Java and receive the plan.
const TIME_TO_JOIN: Duration = Duration::from_secs(180);
const LARGEST_CLOCK_ERROR: Duration = Duration::from_secs(3);
pub const SATURATED_CPU_PERCENT: f64 = 90.0;
/// An engine whose naps take this much longer than asked is starved of processors, or busy collecting garbage.
const STALL_FACTOR: f64 = 1.5;

pub struct Member {
    pub name: String,
    pub state: State,
    pub heard: Instant,
    pub obeyed: u64,
    /// As its latest sample counted them.
    pub users: u32,
    pub clock_error: Duration,
    /// Since the last decision, and since the ramp-up.
    pub recent: Effort,
    pub overall: Effort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Expected,
    Joined,
    Done,
    Lost,
}

#[derive(Default)]
pub struct Effort {
    /// When, and the processor time until then.
    span: Option<[(Instant, u64); 2]>,
    naps: u32,
    napped: Duration,
}

impl Member {
    pub fn new(name: String) -> Self {
        let (recent, overall) = Default::default();
        let clock_error = Duration::ZERO;
        Self { name, state: State::Expected, heard: Instant::now(), obeyed: 0, users: 0, clock_error, recent, overall }
    }

    pub fn is_missing(&self) -> bool {
        match self.state {
            State::Expected => self.heard.elapsed() > TIME_TO_JOIN,
            State::Joined => self.heard.elapsed() > PATIENCE * 2,
            State::Done => false,
            State::Lost => true,
        }
    }

    /// For an engine that did not finish.
    pub fn absence(&self) -> Option<String> {
        let what = match self.state {
            State::Expected => "did not join: is it running, with the same keystore, and can it reach this machine?",
            State::Joined | State::Lost => "dropped out; its own log may say why",
            State::Done => return None,
        };
        Some(format!("the engine {} {what}", self.name))
    }

    pub fn wrong_clock(&self) -> Option<String> {
        let seconds = self.clock_error.as_secs();
        (self.clock_error > LARGEST_CLOCK_ERROR)
            .then(|| format!("the clock of {} is {seconds} s off, which distorts throughputs and plots", self.name))
    }
}

impl Effort {
    pub fn add(&mut self, busy_ms: u64, napped_ms: u64) {
        let now = (Instant::now(), busy_ms);
        self.span = Some([self.span.map_or(now, |[first, _]| first), now]);
        self.naps += 1;
        self.napped += Duration::from_millis(napped_ms);
    }

    /// `None` if it was watched for less than `shortest`.
    pub fn cpu_percent(&self, shortest: Duration) -> Option<f64> {
        let [(start, before), (end, after)] = self.span.filter(|[first, last]| last.0 - first.0 >= shortest)?;
        Some(after.saturating_sub(before) as f64 / 10.0 / (end - start).as_secs_f64())
    }

    pub fn is_saturated(&self) -> bool {
        self.cpu_percent(NAP) >= Some(SATURATED_CPU_PERCENT) || self.napped > (NAP * self.naps).mul_f64(STALL_FACTOR)
    }
}
