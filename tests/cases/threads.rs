//! Threads, locks, channels and futures.

use std::cell::Cell;
use std::future::Future;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Condvar, Mutex, RwLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};
use symx::symbolic_test;

//= proved "one thread schedule"
#[symbolic_test(schedules = "one")]
fn scoped_threads_share_a_lock(parts: [u8; 3]) {
    let total = Mutex::new(0u32);
    thread::scope(|scope| {
        for part in parts {
            let total = &total;
            scope.spawn(move || *total.lock().unwrap() += u32::from(part));
        }
    });
    assert_eq!(total.into_inner().unwrap(), parts.iter().map(|&part| u32::from(part)).sum::<u32>());
}

//= failed "through the channel" at (1234,)
#[symbolic_test]
fn a_rendezvous_channel(x: u32) {
    let (send, receive) = mpsc::sync_channel(0);
    thread::spawn(move || (0..3).for_each(|n| send.send(x ^ n).unwrap()));
    assert!(receive.iter().last() != Some(1232), "through the channel");
}

#[symbolic_test]
fn a_panic_stays_in_its_thread(x: u8) {
    let lock = Arc::new(RwLock::new(()));
    let theirs = Arc::clone(&lock);
    let worker = thread::Builder::new().name("worker".into()).spawn(move || {
        let _guard = theirs.write();
        assert!(x != 5);
    });
    assert_eq!(worker.unwrap().join().is_err(), x == 5);
    assert_eq!(lock.is_poisoned(), x == 5);
}

#[symbolic_test]
fn the_system_knows_a_thread_by_its_name() {
    let named = thread::Builder::new().name("worker".into()).spawn(|| {
        let mut name = [1u8; 16];
        // SAFETY: the buffer has the length that is given.
        unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), 16) };
        name
    });
    assert!(named.unwrap().join().unwrap().starts_with(b"worker\0"));
}

#[symbolic_test]
fn each_thread_has_its_own_storage(x: u32) {
    static DROPPED: AtomicU32 = AtomicU32::new(0);
    struct Kept(Cell<u32>);
    impl Drop for Kept {
        fn drop(&mut self) {
            DROPPED.store(self.0.get(), SeqCst);
        }
    }
    thread_local!(static KEPT: Kept = Kept(Cell::new(1)));
    KEPT.with(|kept| kept.0.set(2));
    for _ in 0..2 {
        let seen = thread::spawn(move || KEPT.with(|kept| kept.0.replace(x))).join().unwrap();
        assert_eq!((seen, DROPPED.load(SeqCst)), (1, x));
    }
    assert_eq!(KEPT.with(|kept| kept.0.get()), 2);
}

#[symbolic_test]
fn spinning_lets_others_run(x: u32) {
    let (ready, value) = (AtomicBool::new(false), AtomicU32::new(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            value.store(x, SeqCst);
            ready.store(true, SeqCst);
        });
        while !ready.load(SeqCst) {}
        assert_eq!(value.load(SeqCst), x);
    });
}

//= proved "the clock is fixed"
#[symbolic_test]
fn waiting_takes_no_real_time(sends: bool) {
    let (start, (send, receive)) = (Instant::now(), mpsc::channel());
    let _keeps_it_open = send.clone();
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(3600));
        sends.then(|| send.send(()))
    });
    assert_eq!(receive.recv_timeout(Duration::from_secs(7200)).is_ok(), sends);
    assert_eq!(start.elapsed().as_secs(), if sends { 3600 } else { 7200 });
}

//= failed kind=deadlock at (99,)
#[symbolic_test]
fn locking_twice(x: u8) {
    let lock = Mutex::new(());
    let _first = (x == 99).then(|| lock.lock());
    drop(lock.lock());
}

//= failed kind=deadlock "3 threads" at (true,)
#[symbolic_test]
fn locking_in_opposite_orders(swapped: bool) {
    let (locks, both_hold_one) = ([Mutex::new(()), Mutex::new(())], Barrier::new(2));
    let take = |first: usize| {
        let _first = locks[first].lock();
        if swapped {
            both_hold_one.wait();
        }
        drop(locks[1 - first].lock());
    };
    thread::scope(|scope| {
        scope.spawn(|| take(0));
        scope.spawn(|| take(swapped.into()));
    });
}

//= failed kind=deadlock at (0,)
#[symbolic_test]
fn a_notification_that_never_comes(count: u8) {
    let (items, filled) = (Mutex::new(0), Condvar::new());
    thread::scope(|scope| {
        scope.spawn(|| {
            *items.lock().unwrap() = count;
            filled.notify_all();
        });
        drop(filled.wait_while(items.lock().unwrap(), |items| *items == 0));
    });
}

//= failed kind=stack-overflow at (true,)
#[symbolic_test]
fn a_small_stack_overflows(deep: bool) {
    fn descend(left: u32) -> u8 {
        let frame = std::hint::black_box([0u8; 1024]);
        if left == 0 { 0 } else { descend(left - 1) | std::hint::black_box(&frame)[0] }
    }
    let small = thread::Builder::new().stack_size(64 << 10);
    small.spawn(move || descend(if deep { 200 } else { 2 })).unwrap().join().unwrap();
}

//= failed "awaited" at (500,)
#[symbolic_test]
fn a_future_woken_by_another_thread(x: u32) {
    struct Unpark(thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let mut worker = None;
    let halved = std::future::poll_fn(|context| match worker.take() {
        Some(worker) => Poll::Ready(thread::JoinHandle::join(worker).unwrap()),
        None => {
            let waker = context.waker().clone();
            worker = Some(thread::spawn(move || (waker.wake(), x / 2).1));
            Poll::Pending
        }
    });
    let mut task = std::pin::pin!(async { assert!(halved.await != 250, "awaited") });
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    while task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        thread::park();
    }
}
