//! A WiFi cell as one M/G/1 queue, served as in Bianchi's analysis of the 802.11 DCF. Times are in microseconds.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::HyperErlang;
use crate::{Error, Result, environment::Condition};

/// In Mbps.
pub const RATES: [u32; 8] = [6, 9, 12, 18, 24, 36, 48, 54];
pub(super) const MOST_STATIONS: u32 = 50;
/// Tests are looked for up to this many frames a second from each station.
pub(super) const HIGHEST_LAMBDA: f64 = 1000.0;
pub(super) const FRAME_BYTES: f64 = 1500.0;
pub(super) const MICROSECONDS: f64 = 1e6;

const HIGHEST_UTILISATION: f64 = 0.95;
const SLOT: f64 = 9.0;
const SIFS: f64 = 16.0;
const DIFS: f64 = 34.0;
const DATA_BITS: u32 = 12_272;
const ACK_BITS: u32 = 112;
const ACK_RATES: [u32; 3] = [6, 12, 24];
const FIRST_WINDOW: f64 = 16.0;
const WINDOW_DOUBLINGS: i32 = 6;

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub rate: u32,
    pub stations: u32,
    /// The chance that a station sends in a slot.
    pub attempt: f64,
    /// How long a frame that arrives holds the air, and how long a collision does.
    pub success_us: f64,
    pub collision_us: f64,
    /// The chances that a slot is idle, carries a frame, or carries a collision.
    pub slots: [f64; 3],
    /// The first three moments of the service time.
    moments: [f64; 3],
}

/// What a frame meets in a cell under load.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Wait {
    #[serde(rename = "wait_mean_us")]
    pub mean_us: f64,
    #[serde(rename = "wait_sd_us")]
    pub sd_us: f64,
    pub service_us: f64,
    pub utilisation: f64,
    /// What the other stations leave for one user.
    pub bandwidth_mbps: f64,
    pub fit: HyperErlang,
}

impl Cell {
    pub fn new(rate: u32, stations: u32) -> Result<Self> {
        if !RATES.contains(&rate) {
            return Err(Error::input(format!("{rate} Mbps is not a rate of 802.11a/g"))
                .help(format!("give one of {}", RATES.iter().join(", "))));
        }
        if !(1..=MOST_STATIONS).contains(&stations) {
            return Err(Error::input(format!("the model holds for 1 to {MOST_STATIONS} stations, not for {stations}")));
        }
        Ok(Self::within_range(rate, stations))
    }

    pub(super) fn within_range(rate: u32, stations: u32) -> Self {
        let ack_rate = ACK_RATES.into_iter().rfind(|ack_rate| *ack_rate <= rate).unwrap_or(rate);
        let collision_us = air_time(DATA_BITS, rate) + DIFS;
        let success_us = collision_us + SIFS + air_time(ACK_BITS, ack_rate);
        let attempt = attempt_chance(stations);
        let idle = (1.0 - attempt).powi(stations as i32);
        let success = f64::from(stations) * attempt * idle / (1.0 - attempt);
        let collision = (1.0 - idle - success).max(0.0);
        let [a1, a2, a3] = [1, 2, 3].map(|k| (idle * SLOT.powi(k) + collision * collision_us.powi(k)) / success);
        let (mean, variance) = (success_us + a1, a2 + a1 * a1);
        let third = a3 + 3.0 * a1 * a2 + 2.0 * a1.powi(3) + 3.0 * mean * variance + mean.powi(3);
        let moments = [mean, variance + mean * mean, third];
        Self { rate, stations, attempt, success_us, collision_us, slots: [idle, success, collision], moments }
    }

    /// The most frames a second that each station can send while the model holds.
    pub fn saturating_lambda(&self) -> f64 {
        HIGHEST_UTILISATION * MICROSECONDS / (f64::from(self.stations) * self.moments[0])
    }

    /// The upper end of the search for tests.
    pub(super) fn highest_lambda(&self) -> f64 {
        thousandths(self.saturating_lambda()).min(HIGHEST_LAMBDA)
    }

    /// `lambda` is at most [`Self::saturating_lambda`].
    pub(super) fn wait(&self, lambda: f64) -> Wait {
        let [service_us, second, third] = self.moments;
        let arrivals = f64::from(self.stations) * lambda / MICROSECONDS;
        let utilisation = arrivals * service_us;
        let free = 1.0 - utilisation;
        let queued = arrivals * second / (2.0 * free);
        let mean_us = queued + service_us;
        let variance = queued * queued + arrivals * third / (3.0 * free) + second - service_us * service_us;
        let bandwidth_mbps = FRAME_BYTES * 8.0 * free / service_us;
        let fit = HyperErlang::matching(mean_us, variance);
        Wait { mean_us, sd_us: variance.sqrt(), service_us, utilisation, bandwidth_mbps, fit }
    }

    /// The lambda at which so many exchanges in sequence and so many frames add `delay_us`. The result is outside
    /// the model's range if there is none.
    pub fn lambda_for(&self, delay_us: f64, exchanges: f64, frames: f64) -> f64 {
        let [mean, second, _] = self.moments;
        let rest = (delay_us - exchanges * mean).max(0.0);
        MICROSECONDS * (rest - frames * mean) / (f64::from(self.stations) * (rest * mean + exchanges * second / 2.0))
    }

    pub(super) fn at(&self, lambda: f64) -> Condition {
        Condition { rate: self.rate, stations: self.stations, lambda }
    }
}

impl Wait {
    pub fn under(Condition { rate, stations, lambda }: Condition) -> Result<Self> {
        let cell = Cell::new(rate, stations)?;
        let most = cell.saturating_lambda();
        if !(0.0..=most).contains(&lambda) {
            let range = format!("0 to {} frames a second from each station", thousandths(most));
            return Err(Error::input(format!("lambda {lambda} is outside the model's range")).help(format!(
                "at {rate} Mbps with {stations} stations it holds for {range}, which fill 95% of the air"
            )));
        }
        Ok(cell.wait(lambda))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [mean, deviation] = [self.mean_us, self.sd_us].map(|us| us / 1000.0);
        write!(out, "a wait of {mean:.2} ± {deviation:.2} ms, and {:.2} Mbps for each user", self.bandwidth_mbps)
    }
}

/// Rounds down, so that a lambda stays within range.
pub(super) fn thousandths(lambda: f64) -> f64 {
    (lambda * 1000.0).floor() / 1000.0
}

/// An OFDM preamble, then symbols of 4 µs that carry the bits, the service field and the tail.
fn air_time(bits: u32, rate: u32) -> f64 {
    f64::from(20 + 4 * (22 + bits).div_ceil(4 * rate))
}

/// Bianchi's fixed point, by bisection.
fn attempt_chance(stations: u32) -> f64 {
    let implied = |attempt: f64| {
        let collides = 1.0 - (1.0 - attempt).powi(stations as i32 - 1);
        let stages: f64 = (0..WINDOW_DOUBLINGS).map(|stage| (2.0 * collides).powi(stage)).sum();
        2.0 / (1.0 + FIRST_WINDOW + FIRST_WINDOW * collides * stages)
    };
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if implied(middle) > middle { (middle, high) } else { (low, middle) }
    };
    (0..f64::MANTISSA_DIGITS).fold((0.0, 1.0), halve).0
}
