//! With `--nocapture`, these print the largest difference that they found.

use fastrand::Rng;
use itertools::iproduct;
use loadsmith::{
    environment::Condition,
    network::{Cell, RATES, Wait},
};

use crate::{assert_within, call, number, support::Work};

fn wait(rate: u32, stations: u32, lambda: f64) -> Wait {
    Wait::under(Condition { rate, stations, lambda }).unwrap()
}

fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

/// The table of ns-3's `wifi-bianchi` example for 802.11a, whose formula allows for back-to-back sends.
#[test]
fn saturation_throughput_is_that_of_ns3() {
    let table = [
        (6, 2166.0, [4.7087, 4.3453, 3.9899, 3.5071]),
        (18, 786.0, [12.7822, 11.8801, 10.9668, 9.6978]),
        (36, 442.0, [22.3164, 20.9147, 19.4289, 17.3036]),
        (54, 326.0, [29.8324, 28.1519, 26.2925, 23.5618]),
    ];
    let mut worst = 0.0;
    for (rate, expected_success_us, throughputs) in table {
        for (stations, expected) in [5, 10, 20, 50].into_iter().zip(throughputs) {
            let Cell { slots: [idle, success, collision], success_us, collision_us, .. } =
                Cell::new(rate, stations).unwrap();
            assert_eq!(success_us, expected_success_us);
            let slot = 9.0 * idle + success * (success_us * 16.0 / 15.0 + 9.0) + collision * collision_us;
            worst = assert_within(0.1, 12_800.0 * success / slot, expected).max(worst);
        }
    }
    println!("ns-3: {worst:.3}%");
}

#[test]
fn predictions_and_inversions_give_the_check_values() {
    let mut worst = 0.0;
    let mut check = |value: f64, expected: f64| worst = assert_within(0.1, value, expected).max(worst);
    for (inputs, expected) in [
        ("--rate 54 --stations 10 --lambda 100", [423.99, 0.4240, 608.51, 379.34, 3.0, 0.2508]),
        ("--rate 24 --stations 20 --lambda 50", [863.68, 0.8637, 4324.01, 3938.23, 2.0, 0.5877]),
        ("--rate 6 --stations 5 --lambda 70", [2564.83, 0.8977, 15447.48, 14058.97, 2.0, 0.5856]),
    ] {
        let answer = call(&Work::new(), &format!("network predict {inputs} --json")).exits(0).json();
        let keys = ["/service_us", "/utilisation", "/wait_mean_us", "/wait_sd_us", "/fit/k", "/fit/q"];
        keys.iter().zip(expected).for_each(|(key, expected)| check(number(answer.pointer(key).unwrap()), expected));
    }
    let cell = |rate, stations| Cell::new(rate, stations).unwrap();
    check(cell(6, 1).attempt, 2.0 / 17.0);
    check(cell(6, 10).attempt, 0.052480);
    check(cell(54, 10).lambda_for(2000.0, 1.0, 0.0), 203.487);
    check(cell(24, 20).lambda_for(2.8e6, 10.0, 700.0), 45.264);
    println!("check values: {worst:.3}%");
}

/// Frames arrive at random and are served in turn. A service is slots in which stations send by chance, until exactly
/// one does. No moment of the model is used.
fn simulated_waits(cell: &Cell, lambda: f64, frames: usize) -> Vec<f64> {
    let (mut random, stations) = (Rng::with_seed(7), f64::from(cell.stations));
    let nobody = (1.0 - cell.attempt).powf(stations);
    let at_most_one = nobody + stations * cell.attempt * (1.0 - cell.attempt).powf(stations - 1.0);
    let (mut now, mut free_at) = (0.0, 0.0_f64);
    let frame = |_| {
        now -= (1.0 - random.f64()).ln() * 1e6 / (stations * lambda);
        free_at = free_at.max(now) + cell.success_us;
        loop {
            match random.f64() {
                chance if chance < nobody => free_at += 9.0,
                chance if chance < at_most_one => return free_at - now,
                _ => free_at += cell.collision_us,
            }
        }
    };
    (0..frames).map(frame).collect()
}

#[test]
fn a_simulation_of_the_queue_agrees() {
    let mut worst = 0.0;
    for (rate, stations, lambda, frames) in [
        (54, 10, 100.0, 300_000),
        (24, 20, 50.0, 5_000_000),
        (6, 5, 70.0, 8_000_000),
        (12, 1, 400.0, 300_000),
        (36, 50, 15.0, 500_000),
    ] {
        let (mean, deviation) =
            mean_and_deviation(&simulated_waits(&Cell::new(rate, stations).unwrap(), lambda, frames));
        let model = wait(rate, stations, lambda);
        worst = assert_within(3.0, mean, model.mean_us).max(assert_within(3.0, deviation, model.sd_us)).max(worst);
    }
    println!("simulation: {worst:.2}%");
}

#[test]
fn the_fit_keeps_mean_and_deviation_over_the_whole_range() {
    for (rate, stations, load) in iproduct!(RATES, 1..=50, [0.0, 0.01, 0.5, 1.0]) {
        let wait = wait(rate, stations, Cell::new(rate, stations).unwrap().saturating_lambda() * load);
        let (k, q, mu) = (f64::from(wait.fit.k), wait.fit.q, wait.fit.mu_per_us);
        assert!(k >= 2.0 && (0.0..=1.0).contains(&q), "{wait:?}");
        assert_within(1e-6, (k - q) / mu, wait.mean_us);
        assert_within(1e-4, (k - q * q).sqrt() / mu, wait.sd_us);
    }
    for wait in [wait(6, 5, 70.0), wait(54, 10, 100.0), wait(24, 1, 0.0)] {
        let mut random = Rng::with_seed(1);
        let (mean, deviation) = mean_and_deviation(&Vec::from_iter((0..30_000).map(|_| wait.fit.draw_us(&mut random))));
        assert_within(3.0, mean, wait.mean_us);
        assert_within(3.0, deviation, wait.sd_us);
    }
}

#[test]
fn parameters_outside_the_model_are_refused() {
    for (arguments, message) in [
        ("predict --rate 32 --stations 10 --lambda 1", "32 Mbps is not a rate"),
        ("predict --rate 54 --stations 0 --lambda 1", "1 to 50 stations"),
        ("predict --rate 54 --stations 51 --lambda 1", "1 to 50 stations"),
        ("predict --rate 54 --stations 10 --lambda 225", "0 to 224.06"),
        ("predict --rate 54 --stations 10 --lambda -1", "outside the model's range"),
        ("predict --rate 54 --stations 10 --lambda NaN", "outside the model's range"),
        ("predict --network dial-up", "home-wifi"),
        ("predict --network cafe-wifi --stream --buffer 10:11:2", "LOW < HIGH <= SIZE"),
        ("predict --network cafe-wifi --stream --buffer 10:5:5", "LOW < HIGH <= SIZE"),
        ("generate --stream --stations 60", "1 to 50 stations"),
        ("generate --stream --classes 3,1", "rising numbers"),
        ("generate --stream --classes requirements", "no classes for streaming"),
        ("generate nowhere", "session.json"),
    ] {
        call(&Work::new(), &format!("network {arguments}")).exits(2).says(message);
    }
    call(&Work::new(), "network list").exits(0).says("conference-wifi");
}
