//! Streaming over UDP, where the user waits during the service: a player's buffer runs empty.

use std::{cell::Cell as Counter, fmt, str::FromStr};

use fastrand::Rng;
use itertools::Itertools;

use super::{Application, Cell, HyperErlang, cell::MICROSECONDS};

const FRAMES_PLAYED: u32 = 10_000;
const LARGEST_BUFFER: u32 = 1000;
/// Every simulation has the same random numbers, so that the stalls grow smoothly with lambda.
const SEED: u64 = 1;
const MOST_BISECTIONS: u32 = 24;
/// A bisection ends within this share of its target.
const CLOSE_ENOUGH: f64 = 0.02;

/// In frames. Fetching pauses at `high` and resumes at `low`. After a stall, play resumes at `low + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    size: u32,
    high: u32,
    low: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Player {
    pub frames_per_s: f64,
    pub buffer: Buffer,
}

pub struct Streaming {
    players: Vec<Player>,
    evaluations: Counter<u64>,
}

impl Player {
    /// The share of the time from the first picture on.
    pub fn percent_stalled(&self, gaps: &HyperErlang) -> f64 {
        let mut random = Rng::with_seed(SEED);
        // A generator for each frame, as the numbers that a gap uses up depend on the fit.
        self.percent_stalled_with(|| gaps.draw_us(&mut random.fork()))
    }

    fn percent_stalled_with(&self, mut gap_us: impl FnMut() -> f64) -> f64 {
        let (Buffer { high, low, .. }, frame_us) = (self.buffer, MICROSECONDS / self.frames_per_s);
        let (mut held, mut now, mut stalled) = (low + 1, 0.0, 0.0);
        // None while fetching is paused.
        let mut arrival = (held < high).then(&mut gap_us);
        for _ in 0..FRAMES_PLAYED {
            let needed = if held == 0 && arrival.is_some_and(|at| at > now) { low + 1 } else { 0 };
            while let Some(at) = arrival.filter(|at| *at <= now || held < needed) {
                stalled += (at - now).max(0.0);
                now = now.max(at);
                held += 1;
                arrival = (held < high).then(|| at + gap_us());
            }
            held -= 1;
            if arrival.is_none() && held <= low {
                arrival = Some(now + gap_us());
            }
            now += frame_us;
        }
        100.0 * stalled / now
    }
}

impl Streaming {
    pub fn new(frames_per_s: f64, buffers: &[Buffer]) -> Self {
        let players = buffers.iter().unique().map(|&buffer| Player { frames_per_s, buffer }).collect();
        Self { players, evaluations: Counter::new(0) }
    }
}

impl Application for Streaming {
    fn subjects(&self) -> Vec<String> {
        self.players.iter().map(|player| player.buffer.to_string()).collect()
    }

    fn experience(&self, subject: usize, cell: &Cell, lambda: f64) -> f64 {
        self.evaluations.update(|count| count + 1);
        self.players[subject].percent_stalled(&cell.wait(lambda).fit)
    }

    fn invert(&self, subject: usize, cell: &Cell, target: f64) -> f64 {
        let (mut low, mut high) = (0.0, cell.highest_lambda());
        for _ in 0..MOST_BISECTIONS {
            let middle = f64::midpoint(low, high);
            match self.experience(subject, cell, middle) - target {
                miss if miss.abs() <= CLOSE_ENOUGH * target => return middle,
                miss if miss < 0.0 => low = middle,
                _ => high = middle,
            }
        }
        low
    }

    /// A measurement is a whole clip, whose spread is taken to be within the allowance for noise.
    fn deviation(&self, _: usize, _: &Cell, _: f64) -> f64 {
        0.0
    }

    fn evaluations(&self) -> &Counter<u64> {
        &self.evaluations
    }
}

impl FromStr for Buffer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split(':').map(|number| number.trim().parse()).collect_tuple() {
            Some((Ok(size), Ok(high), Ok(low))) if low < high && high <= size && size <= LARGEST_BUFFER => {
                Ok(Self { size, high, low })
            }
            _ => Err(format!("expected frames like 100:80:20, with LOW < HIGH <= SIZE <= {LARGEST_BUFFER}")),
        }
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "buffer {}:{}:{}", self.size, self.high, self.low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stalled(buffer: &str, gap_us: f64) -> f64 {
        Player { frames_per_s: 1000.0, buffer: buffer.parse().unwrap() }.percent_stalled_with(|| gap_us)
    }

    #[test]
    fn steady_frames_stall_for_the_share_that_they_lack() {
        for buffer in ["1:1:0", "10:8:2", "10:3:2"] {
            assert_eq!(stalled(buffer, 900.0), 0.0, "{buffer}");
        }
        assert!((stalled("50:40:9", 2000.0) - 50.0).abs() < 0.1);
        assert!((stalled("50:40:9", 1250.0) - 20.0).abs() < 0.1);
    }

    #[test]
    fn a_larger_buffer_rides_out_uneven_gaps() {
        let gaps = HyperErlang::matching(900.0, 800.0 * 800.0);
        let [small, large] = ["4:4:1", "200:200:100"]
            .map(|buffer| Player { frames_per_s: 1000.0, buffer: buffer.parse().unwrap() }.percent_stalled(&gaps));
        assert!(small > 5.0 && large == 0.0, "{small} {large}");
    }
}
