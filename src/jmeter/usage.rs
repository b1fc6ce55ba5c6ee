//! How much of the machine JMeter has, and how much it uses.

use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Over less time, Java's compiler alone can fill the processors.
pub const SHORTEST_OBSERVATION: Duration = Duration::from_secs(10);

pub fn memory_mib() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    Some(bytes >> 20).filter(|size| *size > 0)
}

/// The shares of all processors that were busy, between the first and the latest observation.
#[derive(Default)]
pub struct ProcessorUse {
    start: Option<Start>,
    latest: Option<(Instant, u64)>,
}

/// In percent.
#[derive(Clone, Copy)]
pub struct Shares {
    pub process: f64,
    pub machine: f64,
}

struct Start {
    at: Instant,
    busy_ms: u64,
    /// It measures from one refresh to the next, so it is refreshed only once more.
    machine: System,
}

impl ProcessorUse {
    pub fn observe(&mut self, process_id: u32) {
        let Some(busy_ms) = busy_ms(process_id) else { return };
        match self.start {
            None => self.start = Start::now(busy_ms),
            Some(_) => self.latest = Some((Instant::now(), busy_ms)),
        }
    }

    /// `None` if the time was too short to tell.
    pub fn shares(self) -> Option<Shares> {
        let (mut start, (end, busy_ms)) = (self.start?, self.latest?);
        let observed = Some(end - start.at).filter(|time| *time >= SHORTEST_OBSERVATION)?;
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let available_ms = observed.as_millis() as f64 * processors as f64;
        start.machine.refresh_cpu_usage();
        Some(Shares {
            process: busy_ms.saturating_sub(start.busy_ms) as f64 * 100.0 / available_ms,
            machine: start.machine.global_cpu_usage().into(),
        })
    }
}

impl Start {
    fn now(busy_ms: u64) -> Option<Self> {
        let mut machine = System::new().ok()?;
        machine.refresh_cpu_usage();
        Some(Self { at: Instant::now(), busy_ms, machine })
    }
}

fn busy_ms(process_id: u32) -> Option<u64> {
    let (id, mut system) = (Pid::from_u32(process_id), System::new().ok()?);
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, wanted);
    Some(system.process(id)?.accumulated_cpu_time())
}
