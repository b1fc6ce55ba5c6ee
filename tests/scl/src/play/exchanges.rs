//! The HTTP commands of one run. A reply takes effect only when a command waits for it.

use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Fault;
use super::connection::{Connection, Failure, Reply};
use super::request::{self, Loopback, Message, Uri};
use super::response::Response;
use super::run::Run;
use crate::Request;
use crate::error::Location;
use crate::program::{LoadCommand, Place, RequestCommand, ResponsePart, TimerId, Value};

const STATUS_OK: Value = Value::Integer(0);
const STATUS_FAILED: Value = Value::Integer(-1);

#[derive(Default)]
pub struct Exchanges {
    open: BTreeMap<i32, OpenId>,
    /// In the order of the commands.
    pending: Vec<Pending>,
}

struct OpenId {
    connection: Connection,
    peer: Loopback,
    /// Opened by CONNECT, so the peer may be a proxy for other hosts.
    explicit: bool,
    /// The routine that sent the last request.
    requested_in: Option<usize>,
    response: Option<Response>,
}

impl OpenId {
    fn new(connection: Connection, peer: Loopback, explicit: bool) -> Self {
        Self { connection, peer, explicit, requested_in: None, response: None }
    }
}

struct Pending {
    id: i32,
    reply: Receiver<Reply>,
    /// An index into the outcome's requests.
    record: usize,
    timer: Option<TimerId>,
    status: Option<Place>,
    code: Option<Place>,
    at: Location,
}

impl Run<'_, '_> {
    pub fn request(&mut self, command: &RequestCommand, at: &Location) -> Result<(), Fault> {
        // A malformed request is a defect of the script, which a STATUS variable must not hide.
        let trappable = command.status.is_none();
        self.send(command, at).map_err(|message| Fault { message, at: None, trappable })
    }

    fn send(&mut self, command: &RequestCommand, at: &Location) -> Result<(), String> {
        let routine = self.routine();
        let variables = &mut *self.variables;
        let id = variables.calculate(&command.connection)?;
        let uri = Uri::parse(&variables.join(&command.uri)?)?;
        let with: Result<Vec<_>, _> = command.with.iter().map(|item| variables.join(item)).collect();
        let without = command.without.as_ref().map(|name| name.as_slice());
        let fields = request::merge_fields(&variables.text(&command.header)?, &with?, without)?;
        let body = variables.join(&command.body)?;
        let status = command.status.as_ref().map(|place| variables.pin(place)).transpose()?;
        let code = command.code.as_ref().map(|place| variables.pin(place)).transpose()?;

        let other_peer = self.exchanges.open.get(&id).filter(|open| open.peer != uri.host);
        if let Some(open) = other_peer.filter(|open| !open.explicit) {
            let peer = open.peer.authority();
            return Err(format!("connection {id} is open to another host, {peer}"));
        }
        let message = Message::new(command.method, &uri, &fields, &body, other_peer.is_some())?;
        let mut open = match self.exchanges.open.remove(&id) {
            Some(open) => open,
            None => {
                let connection = Connection::on_demand(uri.host.clone());
                OpenId::new(connection.map_err(|error| error.to_string())?, uri.host, false)
            }
        };
        open.requested_in = routine;
        self.exchanges.pending.push(Pending {
            id,
            reply: open.connection.send(message),
            record: self.outcome.requests.len(),
            timer: command.timer,
            status,
            code,
            at: at.clone(),
        });
        self.exchanges.open.insert(id, open);
        self.outcome.requests.push(Request {
            method: command.method.to_owned(),
            url: uri.url,
            primary: command.primary,
            connection: id,
            status: None,
        });
        Ok(())
    }

    /// Waits for the replies on one id, or on all, and returns whether they came in time.
    /// The first failure is raised once the others have taken effect.
    pub fn settle(&mut self, id: Option<i32>, timeout: Option<Duration>) -> Result<bool, Fault> {
        let started = Instant::now();
        let (mut in_time, mut first_fault) = (true, None);
        for pending in std::mem::take(&mut self.exchanges.pending) {
            if id.is_some_and(|id| id != pending.id) {
                self.exchanges.pending.push(pending);
                continue;
            }
            let left = timeout.unwrap_or(Duration::MAX).saturating_sub(started.elapsed());
            // A later reply must not take effect before an earlier one on the same id.
            let behind = self.exchanges.pending.iter().any(|earlier| earlier.id == pending.id);
            let received = if behind { Err(RecvTimeoutError::Timeout) } else { pending.reply.recv_timeout(left) };
            let reply = match received {
                Ok(reply) => reply,
                Err(RecvTimeoutError::Timeout) => {
                    in_time = false;
                    self.exchanges.pending.push(pending);
                    continue;
                }
                Err(error) => Err(Failure::Transport(io::Error::other(error))),
            };
            if let Err(fault) = self.take_effect(&pending, reply) {
                first_fault.get_or_insert(Fault { at: Some(pending.at), ..fault });
            }
        }
        first_fault.map_or(Ok(in_time), Err)
    }

    fn take_effect(&mut self, pending: &Pending, reply: Reply) -> Result<(), Fault> {
        let (response, code) = match reply {
            Ok(response) => {
                let code = response.status;
                (Some(response), Ok(code))
            }
            Err(failure) => (None, Err(failure)),
        };
        if let Some(open) = self.exchanges.open.get_mut(&pending.id) {
            open.response = response;
        }
        let record = &mut self.outcome.requests[pending.record];
        match (code, &pending.status) {
            (Ok(code), status) => {
                record.status = Some(code);
                if let Some(place) = status {
                    self.variables.set(place, STATUS_OK)?;
                }
                if let Some(place) = &pending.code {
                    self.variables.set(place, Value::Integer(code.into()))?;
                }
                if let Some(timer) = pending.timer {
                    self.count_timer(timer);
                }
                Ok(())
            }
            (Err(Failure::Transport(_)), Some(place)) => Ok(self.variables.set(place, STATUS_FAILED)?),
            (Err(Failure::Transport(error)), None) => {
                Err(format!("{} {} failed: {error}", record.method, record.url).into())
            }
            (Err(Failure::Closed), status) => Err(Fault {
                message: format!("connection {} was closed: DISCONNECT before reuse", pending.id),
                at: None,
                trappable: status.is_none(),
            }),
        }
    }

    pub fn load_response(&mut self, command: &LoadCommand, at: &Location) -> Result<(), Fault> {
        let id = self.variables.calculate(&command.connection)?;
        self.settle(Some(id), None)?;
        let selector = command.with.as_ref().map(|with| self.variables.text(with)).transpose()?;
        let loaded = self.select(id, command.part, selector.as_ref().map(|text| text.as_slice()));
        if let Some(place) = &command.status {
            self.variables.set(place, if loaded.is_ok() { STATUS_OK } else { STATUS_FAILED })?;
        }
        match loaded {
            Ok(bytes) => self.variables.set(&command.into, Value::text(bytes))?,
            Err(_) if command.status.is_some() => {}
            Err(message) if command.part == ResponsePart::Body && !self.traps_errors() => {
                self.outcome.errors.push(at.run_error(message));
            }
            Err(message) => return Err(message.into()),
        }
        Ok(())
    }

    fn select(&self, id: i32, part: ResponsePart, with: Option<&[u8]>) -> Result<Vec<u8>, String> {
        let Some(OpenId { response: Some(response), requested_in, .. }) = self.exchanges.open.get(&id) else {
            return Err(format!("connection {id} has no response to load"));
        };
        // Users report that a load far from its request fails.
        if *requested_in != self.routine() {
            return Err("the load is not in the same routine as its request".into());
        }
        match (part, with) {
            (ResponsePart::Body, None) => Ok(response.body.clone()),
            (ResponsePart::Body, Some(_)) => Err("HTML paths are not supported".into()),
            (ResponsePart::Header, None) => Ok(response.all_fields()),
            (ResponsePart::Header, Some(selector)) => response
                .select(selector)
                .ok_or_else(|| format!("the response has no {:?}", String::from_utf8_lossy(selector))),
        }
    }

    pub fn connect(&mut self, address: &[u8], id: i32) -> Result<(), String> {
        if self.exchanges.open.contains_key(&id) {
            return Err(format!("connection {id} is already open"));
        }
        let peer = Loopback::parse(&String::from_utf8_lossy(address))?;
        let connection =
            Connection::now(&peer).map_err(|error| format!("cannot connect to {}: {error}", peer.authority()))?;
        self.exchanges.open.insert(id, OpenId::new(connection, peer, true));
        Ok(())
    }

    pub fn disconnect(&mut self, id: i32) -> Result<(), Fault> {
        let settled = self.settle(Some(id), None);
        match self.exchanges.open.remove(&id) {
            Some(_) => settled.map(drop),
            None => Err(format!("connection {id} is not open").into()),
        }
    }

    pub fn disconnect_all(&mut self) -> Result<(), Fault> {
        let settled = self.settle(None, None);
        self.exchanges.open.clear();
        settled.map(drop)
    }
}
