//! Minimizes failures on another thread, while the engine searches on.

use crate::image::{Image, Run};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// A thread with its own view of the snapshot. A fork of this process must not use it.
pub struct Minimizer {
    jobs: Sender<(Run, Duration)>,
    results: Receiver<Run>,
}

impl Image {
    pub fn minimizer(&self) -> Option<Minimizer> {
        let ((jobs, waiting), (finished, results)) = (mpsc::channel(), mpsc::channel());
        let Self { stack, fs_base, package, .. } = *self;
        let (snapshot, regions) = (Arc::clone(&self.snapshot), self.regions.clone());
        let work = move || {
            let image = Self::new(snapshot, regions, stack, fs_base, package).ok()?;
            waiting
                .iter()
                .try_for_each(|(run, time)| finished.send(image.minimize(&run, time)).ok())
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Minimizer { jobs, results })
    }
}

impl Minimizer {
    /// Queues a call of [`Image::minimize`]. Results come in the same order.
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
