//! How much this kernel lets a stream socket hold.
//!
//! A write is cut into packets, and each is charged for the memory that it takes until all of it
//! has been read. Those sizes depend on how the kernel was built, so they are measured on a pair
//! of real sockets that lead nowhere else.

use crate::world::system::{Reply, unsupported};
use libc::*;
use rustc_hash::FxHashMap;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

pub struct SocketBuffer {
    /// No packet is added once the charges come to this.
    pub capacity: usize,
    largest_packet: Option<usize>,
    charges: FxHashMap<usize, usize>,
}

/// A packet holds a page and 32 KiB at most, and no less than this under the smallest capacity.
const PACKET_SIZES: std::ops::Range<usize> = 2048..36 << 10;

fn measured<T>(result: io::Result<T>) -> Reply<T> {
    result.or_else(|error| unsupported(format!("sockets, as real ones give this error: {error}")))
}

/// What a new socket is charged once it has sent so many bytes and its peer has received some.
fn charge_after(sent: usize, received: usize) -> io::Result<c_int> {
    let (mut near, mut far) = UnixStream::pair()?;
    near.set_nonblocking(true)?;
    let mut bytes = vec![0; sent];
    let sent = near.write(&bytes)?;
    far.read_exact(&mut bytes[..received.min(sent)])?;
    let mut charge = 0;
    // SAFETY: the request writes one `int`.
    match unsafe { ioctl(near.as_raw_fd(), TIOCOUTQ, &mut charge) } {
        0 => Ok(charge),
        _ => Err(io::Error::last_os_error()),
    }
}

impl SocketBuffer {
    pub(super) fn measure() -> Reply<Self> {
        let (socket, _peer) = measured(UnixStream::pair())?;
        let (mut capacity, mut len) = (0 as c_int, size_of::<c_int>() as socklen_t);
        let to = (&raw mut capacity).cast();
        // SAFETY: the option is one `int`.
        if unsafe { getsockopt(socket.as_raw_fd(), SOL_SOCKET, SO_SNDBUF, to, &mut len) } != 0 {
            return measured(Err(io::Error::last_os_error()));
        }
        Ok(Self { capacity: capacity as usize, largest_packet: None, charges: Default::default() })
    }

    /// The length and the charge of the next packet, when `left` bytes are still to be written.
    pub(super) fn packet(&mut self, left: usize) -> Reply<(usize, usize)> {
        let len = if left <= PACKET_SIZES.start { left } else { left.min(self.largest_packet()?) };
        if let Some(&charge) = self.charges.get(&len) {
            return Ok((len, charge));
        }
        let charge = measured(charge_after(len, 0))? as usize;
        self.charges.insert(len, charge);
        Ok((len, charge))
    }

    /// The fewest bytes of a long write whose reading lowers the charge.
    fn largest_packet(&mut self) -> Reply<usize> {
        if let Some(known) = self.largest_packet {
            return Ok(known);
        }
        let sent = 2 * PACKET_SIZES.end;
        let whole = measured(charge_after(sent, 0))?;
        let (mut too_few, mut enough) = (0, sent);
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            if measured(charge_after(sent, middle))? < whole {
                enough = middle;
            } else {
                too_few = middle;
            }
        }
        if !PACKET_SIZES.contains(&enough) {
            return unsupported("long writes to this kernel's sockets");
        }
        Ok(*self.largest_packet.insert(enough))
    }
}
