//! Cuts a query short when another process has news that is worth more than its answer.

use crate::tuning::ALARM_PERIOD;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// The answer of `query`, unless an alarm is nonzero before it has one.
pub fn unless<T>(alarms: &[&AtomicU64], query: impl FnOnce() -> Option<T>) -> Option<T> {
    let rings = || alarms.iter().any(|alarm| alarm.load(Ordering::Relaxed) != 0);
    if alarms.is_empty() {
        return query();
    } else if rings() {
        return None;
    }
    let context = z3::Context::thread_local();
    let handle = context.handle();
    let (done, interrupted) = (AtomicBool::new(false), AtomicBool::new(false));
    let watch = || {
        while !done.load(Ordering::Acquire) {
            if rings() {
                interrupted.store(true, Ordering::Relaxed);
                handle.interrupt();
            }
            std::thread::park_timeout(ALARM_PERIOD);
        }
    };
    let answer = std::thread::scope(|scope| {
        let watcher = std::thread::Builder::new().spawn_scoped(scope, watch);
        let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(query));
        done.store(true, Ordering::Release);
        watcher.iter().for_each(|watcher| watcher.thread().unpark());
        answer
    });
    if interrupted.into_inner() {
        // An interrupt outside a check makes later calls fail, until another check clears it.
        let _ = z3::Tactic::new("skip").solver().check();
        return None;
    }
    answer.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
