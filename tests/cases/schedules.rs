//! Thread schedules, data races and weak memory.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, fence};
use std::sync::{Arc, Condvar, Mutex, OnceLock, RwLock, mpsc};
use std::thread;
use std::time::Duration;
use symx::{cover, symbolic_test};

fn both<A: Send, B>(other: impl FnOnce() -> A + Send, own: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (other, own) = (scope.spawn(other), own());
        (other.join().unwrap(), own)
    })
}

#[derive(Default)]
struct Racy<T>(std::cell::UnsafeCell<T>);

unsafe impl<T> Sync for Racy<T> {}

impl<T: Copy> Racy<T> {
    fn get(&self) -> T {
        unsafe { *self.0.get() }
    }

    fn set(&self, value: T) {
        unsafe { *self.0.get() = value }
    }
}

fn add_carelessly() -> u8 {
    let total = AtomicU8::new(0);
    let add = || total.store(total.load(SeqCst) + 1, SeqCst);
    both(add, add);
    total.into_inner()
}

//= failed "an update was lost"
#[symbolic_test]
fn a_lost_update_needs_its_input(key: u32) {
    assert!(key != 0xfeed_f00d || add_carelessly() == 2, "an update was lost");
}

//= proved "one thread schedule"
#[symbolic_test(schedules = "one")]
fn one_schedule_hides_it() {
    assert_eq!(add_carelessly(), 2);
}

//= proved "at most 0 preemptions"
#[symbolic_test(schedules = "all", max_preemptions = 0)]
fn so_does_a_bound() {
    assert_eq!(add_carelessly(), 2);
}

//= failed kind=panic
#[symbolic_test(max_preemptions = 1)]
fn one_preemption_shows_it() {
    assert_eq!(add_carelessly(), 2);
}

//= failed kind=deadlock
#[symbolic_test]
fn locks_in_two_orders() {
    let (a, b) = (Mutex::new(()), Mutex::new(()));
    both(|| drop((a.lock(), b.lock())), || drop((b.lock(), a.lock())));
}

//= failed "divide by zero"
#[symbolic_test]
fn a_threads_panic_keeps_its_message() {
    let divisor = AtomicU8::new(1);
    both(|| 7 / divisor.load(SeqCst), || [0, 1].map(|it| divisor.store(it, SeqCst)));
}

//= failed "assumed"
#[symbolic_test]
fn an_assumption_does_not_hide_later_steps() {
    let flag = AtomicU8::new(0);
    let writer = || [0, 0, 1].map(|it| flag.store(it, SeqCst));
    let other = AtomicU8::new(0);
    both(
        || (other.store(1, SeqCst), writer()),
        || {
            symx::assume(flag.load(SeqCst) == 1 || symx::any::<bool>() && other.load(SeqCst) == 0);
            assert!(flag.load(SeqCst) == 0 || other.load(SeqCst) == 0, "assumed");
        },
    );
}

/// No run gets to the second load and a store together, unless it is preempted before that load.
//= failed "in between"
#[symbolic_test(max_preemptions = 1)]
fn nor_does_it_under_a_bound() {
    let [first, second]: [AtomicBool; 2] = Default::default();
    let reader = || {
        symx::assume(!first.load(SeqCst));
        symx::assume(second.load(SeqCst));
        panic!("in between");
    };
    both(|| [&first, &second].map(|it| it.store(true, SeqCst)), reader);
}

//= failed? kind=data-race "thread 1 writes 2 bytes"
#[symbolic_test]
fn plain_writes_race(index: u8) {
    let cells: [Racy<u16>; 2] = Default::default();
    both(|| cells[usize::from(index == 77)].set(1), || cells[1].set(2));
}

//= proved "fair"
#[symbolic_test(schedules = "all")]
fn neighbours_do_not_race() {
    let cells: [Racy<u8>; 2] = Default::default();
    both(|| cells[0].set(1), || cells[1].set(2));
    assert_eq!(cells[0].get() + cells[1].get(), 3);
}

//= failed? kind=data-race
#[symbolic_test]
fn a_copy_races() {
    let (cell, lock) = (Racy::<[u64; 32]>::default(), Mutex::new(()));
    both(|| cell.set([1; 32]), || lock.lock().map(|_| black_box(cell.get())).is_ok());
}

//= proved
#[symbolic_test(checks = "basic")]
fn basic_checks_allow_a_race() {
    let cell = Racy::<u8>::default();
    both(|| cell.set(1), || cell.set(2));
}

//= failed? kind=data-race
#[symbolic_test]
fn sleeping_orders_nothing() {
    let cell = Racy::<u8>::default();
    both(|| cell.set(1), || (thread::sleep(Duration::from_secs(1)), black_box(cell.get())));
}

fn publish(store: Ordering, load: Ordering, has_fences: bool) {
    let (ready, cell) = (AtomicBool::new(false), Racy::<u32>::default());
    let writer = || {
        cell.set(7);
        has_fences.then(|| fence(Release));
        ready.store(true, store);
    };
    both(writer, || {
        while !ready.load(load) {
            spin_loop();
        }
        has_fences.then(|| fence(Acquire));
        assert_eq!(cell.get(), 7);
    });
}

#[symbolic_test(schedules = "all")]
fn orders_and_fences_publish() {
    publish(Release, Acquire, false);
    publish(Relaxed, Relaxed, true);
}

//= failed? kind=data-race
#[symbolic_test]
fn a_relaxed_load_acquires_nothing() {
    publish(Release, Relaxed, false);
}

/// Whether both threads can miss the other's store.
fn store_buffering(store: Ordering, load: Ordering, has_fences: bool) -> bool {
    let flags: [AtomicBool; 2] = Default::default();
    let misses = |own: usize| {
        flags[own].store(true, store);
        has_fences.then(|| fence(SeqCst));
        !flags[1 - own].load(load)
    };
    both(|| misses(0), || misses(1)) == (true, true)
}

/// Whether the flag can be seen without the data.
fn message_passing(store: Ordering, load: Ordering) -> bool {
    let [data, flag]: [AtomicBool; 2] = Default::default();
    let writer = || (data.store(true, Relaxed), flag.store(true, store));
    both(writer, || flag.load(load) && !data.load(Relaxed)).1
}

/// Whether a later load of one location can see an earlier store.
fn read_coherence() -> bool {
    let number = AtomicU8::new(0);
    let writer = || [1, 2].map(|it| number.store(it, Relaxed));
    both(writer, || number.load(Relaxed) > number.load(Relaxed)).1
}

/// Whether two readers can see independent stores in opposite orders.
fn independent_reads(store: Ordering, load: Ordering) -> bool {
    let flags: [AtomicBool; 2] = Default::default();
    let reader = |first: usize| flags[first].load(load) && !flags[1 - first].load(load);
    let writers = || both(|| flags[0].store(true, store), || flags[1].store(true, store));
    both(writers, || both(|| reader(0), || reader(1))).1 == (true, true)
}

/// Whether a third thread can miss a store that the second has passed on.
fn causality(store: Ordering, load: Ordering) -> bool {
    let [first, second]: [AtomicBool; 2] = Default::default();
    let relay = || second.store(first.load(Relaxed), store);
    let reader = || second.load(load) && !first.load(Relaxed);
    both(|| first.store(true, Relaxed), || both(relay, reader).1).1
}

//= optimized: skip the orders are not known
#[symbolic_test(schedules = "all")]
fn weak_outcomes_that_are_allowed(#[symx(range = 0..5)] litmus: u8) {
    match litmus {
        0 => cover!(store_buffering(Release, Acquire, false)),
        1 => cover!(store_buffering(Release, SeqCst, false)),
        2 => cover!(message_passing(Relaxed, Acquire)),
        3 => cover!(independent_reads(Release, Acquire)),
        _ => cover!(causality(Release, Relaxed)),
    }
}

#[symbolic_test(schedules = "all")]
fn weak_outcomes_that_are_forbidden(#[symx(range = 0..6)] litmus: u8) {
    assert!(!match litmus {
        0 => store_buffering(SeqCst, SeqCst, false),
        1 => store_buffering(Relaxed, Relaxed, true),
        2 => message_passing(Release, Acquire),
        3 => read_coherence(),
        4 => independent_reads(SeqCst, SeqCst),
        _ => causality(Release, Acquire),
    });
}

/// The model of each method, against the instructions that it runs when no other thread is there.
#[symbolic_test(schedules = "all")]
fn modelled_methods_give_the_real_results(start: u64, operand: u64, flag: bool) {
    let results = |(number, bit): &(AtomicU64, AtomicBool)| {
        let updates = [
            number.fetch_add(operand, Relaxed),
            number.fetch_xor(0x55, Release),
            number.fetch_sub(3, Acquire),
            number.fetch_or(operand, SeqCst),
            number.fetch_and(!0xf0, SeqCst),
            number.swap(operand, SeqCst),
        ];
        let bits =
            (bit.fetch_xor(true, SeqCst), bit.compare_exchange(true, false, SeqCst, Relaxed));
        (updates, number.compare_exchange(9, 1, SeqCst, SeqCst), number.load(SeqCst), bits)
    };
    let fresh = || (AtomicU64::new(start), AtomicBool::new(flag));
    let (real, shared) = (results(&fresh()), fresh());
    assert!(both(|| results(&shared), || ()).0 == real);
}

//= failed? "for no reason"
#[symbolic_test]
fn a_weak_exchange_may_fail() {
    let flag = AtomicBool::new(false);
    let (result, ()) = both(|| flag.compare_exchange_weak(false, true, SeqCst, SeqCst), || ());
    assert!(result != Err(false), "for no reason");
}

//= failed "woken early"
#[symbolic_test]
fn a_wait_may_end_spuriously() {
    let (ready, changed) = (Mutex::new(false), Condvar::new());
    let guard = ready.lock().unwrap();
    let setter = || (*ready.lock().unwrap() = true, changed.notify_one());
    both(setter, || assert!(*changed.wait(guard).unwrap(), "woken early"));
}

//= failed "the later one"
#[symbolic_test]
fn any_waiter_may_be_woken() {
    let (state, changed) = (Mutex::new((false, None)), Condvar::new());
    let waiter = |number: u64| {
        thread::sleep(Duration::from_secs(number));
        let guard = state.lock().unwrap();
        let mut guard = if guard.0 { guard } else { changed.wait(guard).unwrap() };
        if guard.0 {
            guard.1.get_or_insert(number);
        }
    };
    let waker = || {
        thread::sleep(Duration::from_secs(3));
        state.lock().unwrap().0 = true;
        changed.notify_one();
        thread::sleep(Duration::from_secs(1));
        let first = state.lock().unwrap().1;
        changed.notify_all();
        first
    };
    assert!(both(|| both(|| waiter(1), || waiter(2)), waker).1 != Some(2), "the later one");
}

#[symbolic_test(schedules = "all")]
fn a_spin_lock_excludes() {
    let (is_taken, total) = (AtomicBool::new(false), Racy::<u8>::default());
    let add = || {
        while is_taken.swap(true, Acquire) {}
        total.set(total.get() + 1);
        is_taken.store(false, Release);
    };
    both(add, add);
    assert_eq!(total.get(), 2);
}

#[symbolic_test(schedules = "all")]
fn polling_under_a_lock_ends() {
    let ready = Mutex::new(false);
    let poll = || {
        while !*ready.lock().unwrap() {
            thread::yield_now();
        }
    };
    both(|| *ready.lock().unwrap() = true, poll);
}

#[symbolic_test(schedules = "all")]
fn stds_primitives_raise_no_alarm(#[symx(range = 0..3)] which: u8) {
    let (once, lock, shared) = (OnceLock::new(), RwLock::new(vec![1]), Arc::new(vec![1]));
    let other = Arc::clone(&shared);
    let (a, b) = match which {
        0 => both(|| once.get_or_init(|| vec![1])[0], || once.get_or_init(|| vec![1])[0]),
        1 => both(|| (lock.write().unwrap().push(2), 1).1, || lock.read().unwrap()[0]),
        _ => both(move || other[0], move || shared[0]),
    };
    assert_eq!((a, b), (1, 1));
}

//= proved "one step"
//= optimized: skip the calls are inlined, so their schedules are too many
#[symbolic_test(schedules = "all")]
fn two_senders_arrive_in_either_order() {
    let (sender, receiver) = mpsc::channel();
    for (number, sender) in [sender.clone(), sender].into_iter().enumerate() {
        thread::spawn(move || sender.send(Box::new(number)).unwrap());
    }
    let all: Vec<_> = receiver.iter().map(|it| *it).collect();
    cover!(all == [0, 1]);
    cover!(all == [1, 0]);
    assert_eq!(all.len(), 2);
}

fn count_in_three_threads() -> u8 {
    let total = AtomicU8::new(0);
    let add = || (0..12).for_each(|_| _ = total.fetch_add(1, SeqCst));
    both(add, || both(add, add));
    total.into_inner()
}

//= incomplete reason=steps "thread schedules"
#[symbolic_test(schedules = "all", max_steps = "1M")]
fn too_many_schedules_are_no_proof() {
    assert_eq!(count_in_three_threads(), 36);
}

//= failed "overtaken"
#[symbolic_test]
fn a_bug_among_many_threads() {
    let (turn, noise) = (AtomicU8::new(0), AtomicU64::new(0));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..4).for_each(|_| _ = noise.fetch_add(1, SeqCst)));
        }
        let first = turn.load(SeqCst);
        scope.spawn(|| turn.store(1, SeqCst));
        assert!(turn.load(SeqCst) == first, "overtaken");
    });
}

fn a_reply_is_late() -> bool {
    let (ready, changed) = (Mutex::new(false), Condvar::new());
    let setter = || (*ready.lock().unwrap() = true, changed.notify_one());
    let patience = Duration::from_secs(60);
    let waiter = || {
        let guard = ready.lock().unwrap();
        !*guard && changed.wait_timeout(guard, patience).unwrap().1.timed_out()
    };
    both(setter, waiter).1
}

#[symbolic_test(schedules = "all")]
fn a_timeout_keeps_the_fixed_clocks_order() {
    assert!(!a_reply_is_late());
}

//= failed "late"
#[symbolic_test(clock = "any")]
fn any_clock_lets_it_fire_early() {
    assert!(!a_reply_is_late(), "late");
}

//= proved "cannot be read"
#[symbolic_test]
fn an_unknown_ordering_is_disclosed() {
    let most = AtomicU8::new(0);
    both(|| most.fetch_max(1, Relaxed), || most.fetch_max(2, Relaxed));
    assert_eq!(most.into_inner(), 2);
}
