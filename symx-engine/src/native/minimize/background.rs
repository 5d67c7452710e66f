//! Minimizes failures on another thread, while the engine searches on.

use crate::native::{Run, Runner};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// A thread with its own view of the snapshot. A fork of this process must not use it.
pub struct Minimizer {
    jobs: Sender<(Run, Duration)>,
    results: Receiver<Run>,
}

impl Runner {
    pub fn minimizer(&self) -> Option<Minimizer> {
        let ((jobs, waiting), (finished, results)) = (mpsc::channel(), mpsc::channel());
        let (snapshot, process) = (Arc::clone(&self.snapshot), self.image().process().clone());
        let work = move || {
            let runner = Self::new(snapshot, process).ok()?;
            waiting
                .iter()
                .try_for_each(|(run, time)| finished.send(runner.minimize(&run, time)).ok())
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Minimizer { jobs, results })
    }
}

impl Minimizer {
    /// Queues a call of [`Runner::minimize`]. Results come in the same order.
    pub fn add(&self, run: Run, time: Duration) {
        // If the thread is gone, `wait` says so.
        let _ = self.jobs.send((run, time));
    }

    /// The next result, if it is ready.
    pub fn poll(&self) -> Option<Run> {
        self.results.try_recv().ok()
    }

    /// The next result, unless the thread has died.
    pub fn wait(&self) -> Option<Run> {
        self.results.recv().ok()
    }
}
