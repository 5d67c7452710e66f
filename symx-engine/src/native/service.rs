//! The service that runs one tape at a time: both ends of its requests.

use super::driver::{self, Purpose};
use super::server::Server;
use super::snapshot::Connection;
use super::{minimize, tape};
use crate::outcome::Tape;
use std::io::{Read, Write};
use std::time::Duration;

/// What a server can do with a tape.
#[derive(Clone, Copy)]
pub enum Job {
    Check,
    Describe,
    Minimize,
}

/// Sends a job, and waits until it is done.
pub fn request(server: &Connection, job: Job, tape: &Tape, limit: Duration) -> Option<()> {
    let requests = &server.shared.requests;
    requests.clear();
    if !requests.push(job as u8, &[limit.as_micros() as u64], &tape::encode(tape)) {
        return None;
    }
    (&server.stream).write_all(&[0]).ok()?;
    (&server.stream).read_exact(&mut [0]).ok()
}

/// Answers requests until the client goes away.
pub fn serve(server: &Server) {
    while server.wait() {
        let Some(request) = server.shared.requests.records().next() else { return };
        let &[limit] = request.words else { return };
        let (tape, limit) = (tape::decode(request.bytes), Duration::from_micros(limit));
        if request.tag == Job::Minimize as u8 {
            server.shared.results.clear();
            server.supervise(limit, || minimize::in_one_process(server, tape));
        } else if request.tag == Job::Describe as u8 {
            server.supervise(limit, || driver::call_test(server.entry, tape, Purpose::Describe));
        } else {
            server.run_fresh(tape, limit);
        }
        if !server.answer() {
            return;
        }
    }
}
