//! Waiting for descriptors with `poll` and `epoll`, as executors of futures do.

use super::{Files, Handler, Target, parts, view};
use crate::expr::Width;
use crate::machine::Value;
use crate::world::system::{Reply, Request, errno, threads};
use libc::*;
use std::collections::BTreeMap;

/// What an `epoll` descriptor watches another for. Its event bits are the same as `poll`'s.
#[derive(Clone, PartialEq)]
pub struct Interest {
    events: c_int,
    data: u64,
    /// [`Files::changes`] when it was last reported.
    reported: Option<u64>,
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_poll => poll,
        SYS_epoll_create1 => |request| {
            let flags = request.int(0)?;
            parts(request).0.install(Target::Epoll(BTreeMap::new()), flags)
        },
        SYS_epoll_ctl => watch,
        SYS_epoll_wait | SYS_epoll_pwait => collect,
        _ => return None,
    })
}

impl Files {
    /// Which of the `wanted` events hold, along with those that are always reported.
    fn events(&self, fd: c_int, wanted: c_int) -> c_int {
        let when = |holds: bool, event: c_int| if holds { event } else { 0 };
        let Ok(open) = self.get(fd) else { return POLLNVAL.into() };
        let events = match open.target {
            Target::Pipe(pipe) if open.flags & O_ACCMODE == O_RDONLY => {
                when(!self.pipes[pipe].is_empty(), EPOLLIN)
                    | when(!self.has_end(pipe, O_WRONLY), EPOLLHUP)
            }
            Target::Pipe(pipe) => {
                when(self.pipes[pipe].len() <= 15 * PIPE_BUF, EPOLLOUT)
                    | when(!self.has_end(pipe, O_RDONLY), EPOLLERR)
            }
            Target::Socket { incoming, outgoing } => self.socket_events(incoming, outgoing),
            Target::Counter { count, .. } => when(count > 0, EPOLLIN) | EPOLLOUT,
            Target::Epoll(_) => 0,
            _ => EPOLLIN | EPOLLOUT,
        };
        events & (wanted | EPOLLHUP | EPOLLERR)
    }
}

/// Gives the count if there are events, and otherwise waits for up to so many milliseconds.
fn finish(request: &mut Request, count: usize, timeout: c_int) -> Reply {
    if count == 0 {
        let timeout = u64::try_from(timeout).ok().map(|milliseconds| milliseconds * 1_000_000);
        return threads::wait_for_descriptors(request, timeout);
    }
    threads::end_of_retries(request);
    Ok(count as u64)
}

fn poll(request: &mut Request) -> Reply {
    let (list, len, timeout) = (request.address(0)?, request.long(1)?, request.int(2)?);
    let (files, mut count) = (view(request), 0);
    for item in (0..len).map(|index| list.offset(8 * index)) {
        let fd = request.read_number(item, Width::W32)? as c_int;
        let wanted = request.read_number(item.offset(4), Width::W16)? as c_int;
        let events = if fd < 0 { 0 } else { files.events(fd, wanted) };
        request.m.store(item.offset(6), Width::W16, Value::Known(events as u64))?;
        count += usize::from(events != 0);
    }
    finish(request, count, timeout)
}

fn watch(request: &mut Request) -> Reply {
    let (epoll, operation, fd) = (request.int(0)?, request.int(1)?, request.int(2)?);
    let mut interest = None;
    if operation != EPOLL_CTL_DEL {
        let event = request.address(3)?;
        let events = request.read_number(event, Width::W32)? as c_int;
        let data = request.read_number(event.offset(4), Width::W64)?;
        interest = Some(Interest { events, data, reported: None });
    }
    let files = parts(request).0;
    if !matches!(
        files.get(fd)?.target,
        Target::Pipe(_) | Target::Socket { .. } | Target::Counter { .. }
    ) {
        return errno(EPERM);
    }
    let Target::Epoll(interests) = &mut files.get_mut(epoll)?.target else { return errno(EINVAL) };
    match (interests.contains_key(&fd), interest) {
        (true, _) if operation == EPOLL_CTL_ADD => return errno(EEXIST),
        (false, _) if operation != EPOLL_CTL_ADD => return errno(ENOENT),
        (_, Some(interest)) => interests.insert(fd, interest),
        (_, None) => interests.remove(&fd),
    };
    threads::descriptors_changed(request);
    Ok(0)
}

fn collect(request: &mut Request) -> Reply {
    let (epoll, to, room) = (request.int(0)?, request.address(1)?, request.int(2)?);
    let (timeout, files) = (request.int(3)?, view(request));
    let (Target::Epoll(interests), 1..) = (&files.get(epoll)?.target, room) else {
        return errno(EINVAL);
    };
    let (mut interests, mut bytes, mut count) = (interests.clone(), Vec::new(), 0);
    for (&fd, interest) in &mut interests {
        let is_spent = match interest.reported {
            Some(_) if interest.events & EPOLLONESHOT != 0 => true,
            Some(when) => interest.events & EPOLLET != 0 && when == files.changes,
            None => false,
        };
        let events = files.events(fd, interest.events);
        if events != 0 && !is_spent && count < room as usize {
            bytes.extend(events.to_le_bytes().into_iter().chain(interest.data.to_le_bytes()));
            interest.reported = Some(files.changes);
            count += 1;
        }
    }
    request.m.write_bytes(to, &bytes)?;
    parts(request).0.get_mut(epoll)?.target = Target::Epoll(interests);
    finish(request, count, timeout)
}
