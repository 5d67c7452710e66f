//! The engine's handle on the snapshot.

use super::run::{Run, read_run};
use super::server::Subject;
use super::service::{self, Job};
use super::shared::Shared;
use super::snapshot::{Connection, Service, Snapshot};
use crate::config::Config;
use crate::image::{Entry, Image, Process, Stack, regions_of};
use crate::ir::Addr;
use crate::outcome::Tape;
use crate::tuning::native::RUN_LIMIT;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Runs the test natively, each time from the state that its image shows.
pub struct Runner {
    image: Rc<Image>,
    pub(super) snapshot: Arc<Snapshot>,
    server: RefCell<Option<Connection>>,
}

impl Runner {
    /// Freezes a copy of this process, with `test` about to run on this thread.
    pub fn capture(test: symx_abi::Test, config: &Config) -> Result<Self, String> {
        let manifest_dir = test.manifest_dir.get();
        // Locations then read like those of panics, which the compiler gives from the workspace.
        let mut folders = std::path::Path::new(manifest_dir).ancestors();
        let workspace = folders.find(|folder| folder.join(test.file.get()).is_file());
        let workspace = workspace.and_then(|it| it.to_str()).unwrap_or(manifest_dir);
        Self::capture_within(test.run, workspace, config)
    }

    /// Source locations are given relative to the folder `workspace`.
    pub(super) fn capture_within(
        entry: Entry,
        workspace: &'static str,
        config: &Config,
    ) -> Result<Self, String> {
        let stack = Stack::current()?;
        let &Config { max_memory, exit, .. } = config;
        let snapshot = Arc::new(Snapshot::take(Subject { entry, stack, max_memory, exit })?);
        let regions = regions_of(snapshot.pid(), stack)?;
        // SAFETY: it has no preconditions. With glibc on x86-64, this is where `fs` points.
        let fs_base = Addr(unsafe { libc::pthread_self() });
        let process = Process { memory: snapshot.clone(), regions, stack, fs_base, workspace };
        Self::new(snapshot, process)
    }

    pub(super) fn new(snapshot: Arc<Snapshot>, process: Process) -> Result<Self, String> {
        Ok(Self { image: Rc::new(Image::new(process)?), snapshot, server: RefCell::new(None) })
    }

    pub fn image(&self) -> &Rc<Image> {
        &self.image
    }

    /// Runs the test in a fresh copy of the snapshot. With `describe`, the result has the inputs as
    /// literals and a backtrace.
    pub fn run(&self, tape: &Tape, describe: bool) -> Run {
        self.run_within(tape, describe, RUN_LIMIT)
    }

    /// Like [`Self::run`], but the run counts as hung after `limit`.
    pub fn run_within(&self, tape: &Tape, describe: bool, limit: Duration) -> Run {
        let job = if describe { Job::Describe } else { Job::Check };
        self.ask(job, tape, limit, |shared| read_run(&self.image, shared, describe))
            .unwrap_or_else(|| Run::impossible(tape))
    }

    /// Starts a server of the caller's own.
    pub fn connect(&self, service: Service) -> std::io::Result<Connection> {
        self.snapshot.connect(service)
    }

    /// Has this process's server do a job, and reads the result.
    pub(super) fn ask<T>(
        &self,
        job: Job,
        tape: &Tape,
        limit: Duration,
        read: impl FnOnce(&Shared) -> T,
    ) -> Option<T> {
        let mut server = self.server.borrow_mut();
        // A forked worker must not share its parent's server.
        if !server.as_ref().is_some_and(Connection::is_ours) {
            *server = self.connect(service::serve).ok();
        }
        let connection = server.take()?;
        service::request(&connection, job, tape, limit)?;
        Some(read(&server.insert(connection).shared))
    }
}
