//! Runs taps. Each has a thread of its own, so a call never waits for another thread to wake.

use std::{
    collections::HashMap,
    io,
    net::SocketAddr,
    sync::{
        Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicU64, Ordering},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use tokio::{net::TcpListener, sync::oneshot};
use url::Url;

use super::{
    Detour, Route, reverse,
    shaping::Bandwidth,
    turns::{self, Turns},
};
use crate::{
    Error, Result,
    tap::{Call, Control, Micros, Sight, Tap},
};

/// After a failure to accept, such as for lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

pub fn clock() -> Micros {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as Micros
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Is told of every call, on the tap's thread.
pub trait Watcher: Send + Sync {
    fn keeps_messages(&self) -> bool {
        false
    }

    /// What it returns comes back with the call's end.
    fn began(&self, _: &Call) -> usize {
        0
    }

    fn ended(&self, ticket: usize, call: Call);
}

/// A control that is switched on. All its taps share its count and its bandwidth.
pub(super) struct Active {
    pub control: Control,
    pub bandwidth: Option<Bandwidth>,
    chosen: AtomicU64,
    acted: AtomicU64,
}

impl Active {
    pub fn note_effect(&self) {
        self.acted.fetch_add(1, Ordering::Relaxed);
    }
}

/// What the connections of one tap share.
pub(super) struct Point {
    pub link: usize,
    pub tap: Tap,
    pub upstream: Url,
    pub route: Route,
    pub watcher: Arc<dyn Watcher>,
    controls: Vec<Arc<Active>>,
    /// A byte relay's open connections.
    pub relayed: Mutex<HashMap<SocketAddr, Weak<Mutex<Turns>>>>,
}

/// What the controls do to one call, or to one connection of a byte relay.
#[derive(Default)]
pub(super) struct Effects {
    pub delay: Duration,
    pub bandwidth: Option<Bandwidth>,
    /// The first control that answers, changes the answer or drops.
    pub change: Option<Arc<Active>>,
}

impl Point {
    pub fn effects(&self, method: &str, path: &str) -> Effects {
        let mut effects = Effects::default();
        for active in &self.controls {
            let Control { call, every, delay, set, drop, .. } = &active.control;
            if call.as_ref().is_some_and(|call| !call.matches(method, path))
                || every.is_some_and(|every| (active.chosen.fetch_add(1, Ordering::Relaxed) + 1) % every != 0)
            {
                continue;
            }
            effects.delay += delay.unwrap_or_default();
            effects.bandwidth = effects.bandwidth.or_else(|| active.bandwidth.clone());
            if effects.change.is_none() && (active.control.answers() || !set.is_empty() || *drop) {
                effects.change = Some(Arc::clone(active));
            }
            // A value counts as set only where the answer has its field.
            if set.is_empty() {
                active.note_effect();
            }
        }
        effects
    }
}

/// Dropping it closes every connection.
#[derive(Default)]
pub struct Taps {
    running: Vec<Running>,
    controls: Vec<Arc<Active>>,
}

struct Running {
    point: Arc<Point>,
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Taps {
    pub fn start(taps: &[Tap], controls: &[&Control], route: &Route, watcher: Arc<dyn Watcher>) -> Result<Self> {
        let activate = |control: &&Control| Active {
            control: (*control).clone(),
            bandwidth: control.bandwidth.map(|rate| Bandwidth::new(rate.0)),
            chosen: AtomicU64::new(0),
            acted: AtomicU64::new(0),
        };
        let mut started = Self { running: Vec::new(), controls: controls.iter().map(activate).map(Arc::new).collect() };
        for (link, tap) in taps.iter().enumerate() {
            let Some((listen, upstream)) = tap.ends() else { continue };
            let point = Point {
                link,
                tap: tap.clone(),
                upstream: upstream.clone(),
                // The components reach each other without the tester's company proxy.
                route: Route { detour: Detour::default(), ..route.clone() },
                watcher: Arc::clone(&watcher),
                controls: started.controls.iter().filter(|active| active.control.is_at(tap)).cloned().collect(),
                relayed: Mutex::default(),
            };
            started.running.push(Running::start(Arc::new(point), listen).map_err(|cause| {
                Error::input(format!("the tap {} cannot listen at {listen}: {cause}", tap.name()))
                    .help("end what listens there, such as `loadsmith observe taps`, or change `listen`")
            })?);
        }
        Ok(started)
    }

    /// Each running tap, and where it listens.
    pub fn addresses(&self) -> impl Iterator<Item = (&Tap, SocketAddr)> {
        self.running.iter().map(|running| (&running.point.tap, running.address))
    }

    /// The names of the controls that have had no effect so far.
    pub fn idle_controls(&self) -> impl Iterator<Item = &String> {
        let idle = self.controls.iter().filter(|active| active.acted.load(Ordering::Relaxed) == 0);
        idle.map(|active| active.control.name.get_ref())
    }

    /// A byte relay cannot tell that an answer is whole until its client goes on. This says that all are.
    pub fn end_turns(&self) {
        for running in &self.running {
            let open: Vec<_> = lock(&running.point.relayed).values().filter_map(Weak::upgrade).collect();
            open.iter().for_each(|turns| lock(turns).end());
        }
    }
}

impl Drop for Taps {
    fn drop(&mut self) {
        for Running { stop, thread, .. } in self.running.drain(..) {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Running {
    fn start(point: Arc<Point>, listen: SocketAddr) -> io::Result<Self> {
        crate::process::allow_many_files();
        let listener = super::listener(listen)?.into_std()?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _own = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(accept(listener, Arc::clone(&point)));
        let thread = std::thread::Builder::new().spawn(move || {
            let _ = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok(Self { point, address, stop, thread })
    }
}

async fn accept(listener: TcpListener, point: Arc<Point>) {
    let connector = point.route.connector();
    loop {
        let Ok((client, peer)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let _ = client.set_nodelay(true);
        if point.tap.sight() == Sight::Values {
            tokio::spawn(reverse::serve(client, Arc::clone(&point), connector.clone()));
        } else {
            tokio::spawn(turns::serve(client, peer, Arc::clone(&point), connector.clone()));
        }
    }
}
