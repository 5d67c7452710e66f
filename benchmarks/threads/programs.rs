// Programs of threads, which symx, loom and shuttle each include with their own `thread` and `sync`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use sync::atomic::{AtomicBool, AtomicUsize};
use sync::{Arc, Condvar, Mutex, RwLock, mpsc};

/// Runs `work` on `count` threads, of which the first is the caller.
fn on_threads<T: Send + Sync + 'static>(count: usize, shared: T, work: fn(&T, usize)) -> Arc<T> {
    let shared = Arc::new(shared);
    let start = |number| {
        let shared = Arc::clone(&shared);
        thread::spawn(move || work(&shared, number))
    };
    let threads: Vec<_> = (1..count).map(start).collect();
    work(&shared, 0);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    shared
}

fn atomic_counter() {
    let total = on_threads(3, AtomicUsize::new(0), |total, _| {
        (0..2).for_each(|_| _ = total.fetch_add(1, SeqCst));
    });
    assert_eq!(total.load(SeqCst), 6);
}

fn locked_counter() {
    let total = on_threads(3, Mutex::new(0), |total, _| {
        (0..2).for_each(|_| *total.lock().unwrap() += 1);
    });
    assert_eq!(*total.lock().unwrap(), 6);
}

fn exchange_loop() {
    let total = on_threads(3, AtomicUsize::new(0), |total, _| {
        let mut seen = total.load(Relaxed);
        while let Err(found) = total.compare_exchange(seen, seen + 1, Release, Relaxed) {
            seen = found;
        }
    });
    assert_eq!(total.load(SeqCst), 3);
}

fn message_passing() {
    on_threads(3, (AtomicUsize::new(0), AtomicBool::new(false)), |(data, ready), number| {
        if number == 1 {
            data.store(7, Relaxed);
            ready.store(true, Release);
        } else if ready.load(Acquire) {
            assert_eq!(data.load(Relaxed), 7);
        }
    });
}

fn spin_lock() {
    let shared =
        on_threads(2, (AtomicBool::new(false), AtomicUsize::new(0)), |(lock, total), _| {
            while lock.compare_exchange(false, true, Acquire, Relaxed).is_err() {
                thread::yield_now();
            }
            total.store(total.load(Relaxed) + 1, Relaxed);
            lock.store(false, Release);
        });
    assert_eq!(shared.1.load(Relaxed), 2);
}

fn condition_variable() {
    on_threads(3, (Mutex::new(0), Condvar::new()), |(count, changed), number| {
        let mut count = count.lock().unwrap();
        while number == 0 && *count < 2 {
            count = changed.wait(count).unwrap();
        }
        *count += 1;
        changed.notify_one();
    });
}

fn readers_and_a_writer() {
    on_threads(3, RwLock::new((0, 0)), |pair, number| match number {
        1 => *pair.write().unwrap() = (1, 1),
        _ => assert!(matches!(*pair.read().unwrap(), (0, 0) | (1, 1))),
    });
}

fn two_senders() {
    let (sender, receiver) = mpsc::channel();
    let start = |sender: mpsc::Sender<u8>| {
        thread::spawn(move || (1..3).for_each(|number| sender.send(number).unwrap()))
    };
    let threads = [sender.clone(), sender].map(start);
    assert_eq!((0..4).map(|_| receiver.recv().unwrap()).sum::<u8>(), 6);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

pub const ALL: [(&str, fn()); 8] = [
    ("atomic_counter", atomic_counter),
    ("locked_counter", locked_counter),
    ("exchange_loop", exchange_loop),
    ("message_passing", message_passing),
    ("spin_lock", spin_lock),
    ("condition_variable", condition_variable),
    ("readers_and_a_writer", readers_and_a_writer),
    ("two_senders", two_senders),
];
