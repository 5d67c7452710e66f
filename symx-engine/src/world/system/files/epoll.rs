//! `epoll`, as executors of futures use it.
//!
//! As in the kernel, an instance has a queue of interests. One joins it when its file signals an
//! event that it asks for, whether or not that event held already: this is what an edge is.
//! Waiting takes interests off the queue and reports the events that hold by then. One that is
//! level-triggered goes to the back, to be looked at again.

use super::names::flags;
use super::poll::timeout;
use super::{Device, Files, Handler, Key, Sleep, Target, parts, sleep, view};
use crate::expr::Width;
use crate::world::system::{Reply, Request, errno, threads, unsupported};
use libc::*;
use std::collections::VecDeque;

pub const READABLE: c_int = EPOLLIN | EPOLLRDNORM;
pub const WRITABLE: c_int = EPOLLOUT | EPOLLWRNORM;
/// A signal that names no event, and so concerns every interest.
pub const ANY: c_int = !0;
/// The bits that say how to report, and not what.
const MODES: c_int = EPOLLET | EPOLLONESHOT;

/// An interest lasts as long as the open file does, even if its descriptor is closed.
type Watched = (c_int, Key);

#[derive(Clone, PartialEq)]
struct Interest {
    watched: Watched,
    events: c_int,
    data: u64,
}

#[derive(Clone, Default, PartialEq)]
pub struct Epoll {
    /// The oldest first.
    interests: Vec<Interest>,
    queue: VecDeque<Watched>,
}

impl Epoll {
    fn position(&self, watched: Watched) -> Option<usize> {
        self.interests.iter().position(|interest| interest.watched == watched)
    }

    fn events(&self, files: &Files, watched: Watched) -> c_int {
        let wanted = self.position(watched).map_or(0, |index| self.interests[index].events);
        files.events(watched.1) & wanted
    }

    pub fn has_events(&self, files: &Files) -> bool {
        self.queue.iter().any(|&watched| self.events(files, watched) != 0)
    }

    pub fn forget(&mut self, key: Key) {
        self.interests.retain(|interest| interest.watched.1 != key);
        self.queue.retain(|watched| watched.1 != key);
    }
}

impl Files {
    fn epoll_mut(&mut self, key: Key) -> &mut Epoll {
        self.epolls.get_mut(&key).expect("an instance lasts while it is open")
    }

    /// Queues the interests in these events of an open file, the newest first.
    pub(super) fn signal(&mut self, key: Option<Key>, events: c_int) {
        for Epoll { interests, queue } in self.epolls.values_mut() {
            for interest in interests.iter().rev() {
                if Some(interest.watched.1) == key
                    && interest.events & events & !MODES != 0
                    && !queue.contains(&interest.watched)
                {
                    queue.push_back(interest.watched);
                }
            }
        }
    }

    /// Polling an instance takes off its queue what comes before the first interest with events.
    pub(super) fn drop_stale(&mut self, key: Key) {
        let epoll = &self.epolls[&key];
        let stale = epoll.queue.iter().take_while(|&&it| epoll.events(self, it) == 0).count();
        self.epoll_mut(key).queue.drain(..stale);
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_epoll_create => {
            |request| if request.int(0)? > 0 { make(request, 0) } else { errno(EINVAL) }
        }
        SYS_epoll_create1 => {
            |request| flags(request, 0, EPOLL_CLOEXEC).and_then(|it| make(request, it))
        }
        SYS_epoll_ctl => watch,
        SYS_epoll_wait => collect,
        SYS_epoll_pwait => |request| match request.optional(4)? {
            Some(_) => unsupported("waiting with another signal mask"),
            None => collect(request),
        },
        _ => return None,
    })
}

fn make(request: &mut Request, flags: c_int) -> Reply {
    let files = parts(request).0;
    let key = files.next_key();
    let fd = files.install(Target::Epoll, flags | O_RDWR)?;
    files.epolls.insert(key, Epoll::default());
    Ok(fd)
}

fn watch(request: &mut Request) -> Reply {
    let (instance, operation, fd) = (request.int(0)?, request.int(1)?, request.int(2)?);
    let (mut events, mut data) = (0, 0);
    if operation != EPOLL_CTL_DEL {
        let Some(event) = request.optional(3)? else { return errno(EFAULT) };
        events = request.read_number(event, Width::W32)? as c_int | EPOLLERR | EPOLLHUP;
        data = request.read_number(event.offset(4), Width::W64)?;
    }
    let (files, disk) = parts(request);
    let is_instance = files.get(instance)?.target == Target::Epoll;
    let (key, watched) = (files.key(instance)?, (fd, files.key(fd)?));
    match files.get(fd)?.target {
        Target::Input | Target::Output | Target::Device(_, Device::Random) => {
            return unsupported("`epoll` on a standard stream or a source of random bytes");
        }
        Target::Node(node) => return files.tree[node].check_stored(disk).and(errno(EPERM)),
        Target::Device(..) => return errno(EPERM),
        _ if !is_instance || key == watched.1 => return errno(EINVAL),
        Target::Epoll => return unsupported("`epoll` on another `epoll` descriptor"),
        _ if events & (EPOLLEXCLUSIVE | EPOLLWAKEUP) != 0 => {
            return unsupported("`EPOLLEXCLUSIVE` and `EPOLLWAKEUP`");
        }
        Target::Pipe(_) | Target::Socket | Target::Counter { .. } => {}
    }
    let holds = files.events(watched.1) & events != 0;
    let epoll = files.epoll_mut(key);
    let interest = Interest { watched, events, data };
    match (operation, epoll.position(watched)) {
        (EPOLL_CTL_ADD, None) => epoll.interests.push(interest),
        (EPOLL_CTL_ADD, Some(_)) => return errno(EEXIST),
        (EPOLL_CTL_MOD, Some(index)) => epoll.interests[index] = interest,
        (EPOLL_CTL_DEL, Some(index)) => {
            epoll.interests.remove(index);
            epoll.queue.retain(|&queued| queued != watched);
        }
        (EPOLL_CTL_MOD | EPOLL_CTL_DEL, None) => return errno(ENOENT),
        _ => return errno(EINVAL),
    }
    if holds && !epoll.queue.contains(&watched) {
        epoll.queue.push_back(watched);
    }
    threads::descriptors_changed(request);
    Ok(0)
}

fn collect(request: &mut Request) -> Reply {
    const EVENT_SIZE: usize = size_of::<epoll_event>();
    let (fd, to, room) = (request.int(0)?, request.address(1)?, request.int(2)?);
    let (limit, files) = (request.int(3)?, view(request));
    let is_valid = (1..=c_int::MAX / EVENT_SIZE as c_int).contains(&room);
    match files.get(fd) {
        Err(_) if !is_valid => return unsupported("`epoll_wait` with two bad arguments"),
        Err(error) => return Err(error),
        Ok(open) if open.target != Target::Epoll || !is_valid => return errno(EINVAL),
        Ok(_) => {}
    }
    let key = files.key(fd)?;
    let (mut epoll, mut bytes, mut again) = (files.epolls[&key].clone(), Vec::new(), Vec::new());
    while bytes.len() < room as usize * EVENT_SIZE
        && let Some(watched) = epoll.queue.pop_front()
    {
        let events = epoll.events(&files, watched);
        let Some(index) = epoll.position(watched).filter(|_| events != 0) else { continue };
        let interest = &mut epoll.interests[index];
        bytes.extend(events.to_le_bytes().into_iter().chain(interest.data.to_le_bytes()));
        if interest.events & EPOLLONESHOT != 0 {
            interest.events &= MODES;
        } else if interest.events & EPOLLET == 0 {
            again.push(watched);
        }
    }
    epoll.queue.extend(again);
    drop(files);
    request.m.write_bytes(to, &bytes)?;
    *parts(request).0.epoll_mut(key) = epoll;
    if bytes.is_empty() {
        return sleep(request, Sleep { fd, written: 0 }, timeout(limit));
    }
    threads::end_of_retries(request);
    Ok((bytes.len() / EVENT_SIZE) as u64)
}
