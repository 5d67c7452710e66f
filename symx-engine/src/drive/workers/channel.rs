//! Messages from workers to the leader.
//!
//! A worker's own workers inherit its socket, so a message travels in packets that name their sender.

use crate::exec::Cost;
use crate::outcome::{Failure, Outcome, ReasonKind, Stats};
use crate::tuning::drive::PAYLOAD;
use rustc_hash::FxHashMap;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use serde::{Deserialize, Serialize};
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixDatagram;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Progress(Stats),
    /// The least size of input that it is still working on.
    Reached(usize),
    Failure(Box<Failure>),
    /// The search should start again, at this stage of choosing a hash key.
    Restart(u8),
    Done(Box<Account>),
}

/// What became of the states that a worker was given.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub outcome: Outcome,
    pub script_paths: Vec<u64>,
    /// The leader looks their lines up, as it reads the same debug information for its own.
    pub costs: Vec<Cost>,
    /// The workers to which it passed some on.
    pub passed_to: Vec<u32>,
    /// How many it left unexplored, and the budget that it ran out of if it was not told to stop.
    pub left: usize,
    pub ran_out: Option<ReasonKind>,
    /// The least size among the states that it left or dropped.
    pub least_open: Option<usize>,
}

pub struct Sender(UnixDatagram);

pub struct Receiver {
    socket: UnixDatagram,
    unfinished: FxHashMap<u32, Vec<u8>>,
    /// Whether every sender has ended.
    pub is_closed: bool,
}

pub fn open() -> io::Result<(Sender, Receiver)> {
    let ends = socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    let [theirs, ours] = [ends.0, ends.1].map(UnixDatagram::from);
    ours.set_nonblocking(true)?;
    let receiver = Receiver { socket: ours, unfinished: FxHashMap::default(), is_closed: false };
    Ok((Sender(theirs), receiver))
}

impl Sender {
    /// A packet that is not full ends the message.
    pub fn send(&self, id: u32, message: &Message) -> io::Result<()> {
        let json =
            crate::json::to_string(message).map_err(|it| io::Error::other(it.to_string()))?;
        let whole = json.as_bytes().chunks_exact(PAYLOAD);
        for part in whole.clone().chain([whole.remainder()]) {
            let packet = [&id.to_le_bytes(), part].concat();
            while let Err(error) = self.0.send(&packet) {
                if error.kind() != ErrorKind::Interrupted {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

impl Receiver {
    /// The next whole message and its sender, without waiting.
    pub fn receive(&mut self) -> Option<(u32, Message)> {
        let mut packet = [0; 4 + PAYLOAD];
        while !self.is_closed {
            let len = match self.socket.recv(&mut packet) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
                received => received.unwrap_or(0),
            };
            let Some((&id, part)) = packet[..len].split_first_chunk() else {
                self.is_closed = true;
                break;
            };
            let id = u32::from_le_bytes(id);
            self.unfinished.entry(id).or_default().extend_from_slice(part);
            if part.len() < PAYLOAD
                && let Ok(message) = crate::json::from_slice(&self.unfinished.remove(&id)?)
            {
                return Some((id, message));
            }
        }
        None
    }
}
