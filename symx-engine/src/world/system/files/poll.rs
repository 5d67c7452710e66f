//! Which events hold for a descriptor, and waiting for them with `poll`.

use super::assumption::STANDARD_STREAMS;
use super::epoll::{READABLE, WRITABLE};
use super::node::Kind;
use super::{Device, Files, Handler, Key, Target, is_below_limit, parts, view};
use crate::expr::Width;
use crate::machine::Value;
use crate::world::system::{Refusal, Reply, Request, errno, threads, unsupported};
use libc::*;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    (number == SYS_poll).then_some(poll)
}

impl Files {
    /// The events that hold for an open file. `poll` and `epoll` use the same bits for them.
    pub(super) fn events(&self, key: Key) -> c_int {
        let when = |holds: bool, event: c_int| if holds { event } else { 0 };
        match self.open[&key].target {
            Target::Pipe(pipe) => self.pipes[&pipe].events(key),
            Target::Socket => self.sockets[&key].events(),
            Target::Counter { count, .. } => {
                when(count > 0, EPOLLIN) | when(count < u64::MAX - 1, EPOLLOUT)
            }
            Target::Epoll => when(self.epolls[&key].has_events(self), READABLE),
            // This is `/dev/random`, which has no use for more entropy.
            Target::Device(node, Device::Random)
                if self.tree[node].kind == Kind::Special([1, 8]) =>
            {
                READABLE
            }
            Target::Input | Target::Output | Target::Device(..) | Target::Node(_) => {
                READABLE | WRITABLE
            }
        }
    }
}

/// A timeout in milliseconds as one in nanoseconds. A negative one is none.
pub fn timeout(milliseconds: c_int) -> Option<u64> {
    u64::try_from(milliseconds).ok().map(|milliseconds| milliseconds * 1_000_000)
}

fn poll(request: &mut Request) -> Reply {
    let (list, len, limit) = (request.address(0)?, request.int(1)?, request.int(2)?);
    if len != 0 && !is_below_limit(request, len.wrapping_sub(1)) {
        return errno(EINVAL);
    }
    let (files, mut count, mut epolls) = (view(request), 0, Vec::new());
    let (thread, mut asked) = (threads::id(request), Vec::new());
    for item in (0..len as u64).map(|index| list.offset(8 * index)) {
        let fd = request.read_number(item, Width::W32)? as c_int;
        let wanted = request.read_number(item.offset(4), Width::W16)? as c_int;
        asked.push((fd, wanted));
        let events = match files.get(fd) {
            _ if fd < 0 => 0,
            Err(_) => POLLNVAL.into(),
            Ok(open) => {
                let (key, disk) = (files.key(fd)?, &mut request.world.disk);
                match open.target {
                    Target::Input | Target::Output => disk.rely_on(STANDARD_STREAMS),
                    Target::Node(node) => files.tree[node].check_stored(disk)?,
                    Target::Epoll => epolls.push(key),
                    _ => {}
                }
                files.events(key) & (wanted | EPOLLHUP | EPOLLERR)
            }
        };
        request.m.store(item.offset(6), Width::W16, Value::Known(events as u64))?;
        count += u64::from(events != 0);
    }
    // The kernel sleeps on its own copy of the list.
    if files.polling.get(&thread).is_some_and(|first| *first != asked) {
        return unsupported("changing the list that another thread polls");
    }
    let has_slept = files.polling.contains_key(&thread);
    drop(files);
    epolls.into_iter().for_each(|key| parts(request).0.drop_stale(key));
    let reply = if count == 0 {
        threads::wait_for_descriptors(request, timeout(limit))
    } else {
        threads::end_of_retries(request);
        Ok(count)
    };
    if matches!(reply, Err(Refusal::Switched)) {
        parts(request).0.polling.insert(thread, asked);
    } else if has_slept {
        parts(request).0.polling.remove(&thread);
    }
    reply
}
