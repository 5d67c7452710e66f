//! One status line, shared by the tests that have been exploring for over a second.
//!
//! It is drawn below the cursor, because the test harness may be in the middle of a line.

use super::present::{amount, terminal};
use crate::outcome::Stats;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);

static STATUSES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// One test's part of the status line, removed when this is dropped.
pub struct Progress {
    name: String,
    started: Instant,
    /// When to draw next. Never, when output goes to a log.
    next: Option<Instant>,
    drawn: bool,
}

impl Progress {
    pub fn start(name: &str) -> Self {
        let started = Instant::now();
        let next = terminal::is_interactive().then(|| started + PATIENCE);
        Self { name: name.to_owned(), started, next, drawn: false }
    }

    pub fn update(&mut self, stats: &Stats, failures: usize) {
        let now = Instant::now();
        if self.next.is_none_or(|next| now < next) {
            return;
        }
        (self.next, self.drawn) = (Some(now + REFRESH), true);
        let mut status = format!(
            "{} {}s: {}, {}",
            self.name,
            (now - self.started).as_secs(),
            amount(stats.paths, "path"),
            amount(stats.instructions, "instruction"),
        );
        if failures > 0 {
            status += &format!(", {}", amount(failures as u64, "failure"));
        }
        self.draw(Some(status));
    }

    fn draw(&self, status: Option<String>) {
        let mut statuses = STATUSES.lock().unwrap_or_else(PoisonError::into_inner);
        match status {
            Some(status) => statuses.insert(self.name.clone(), status),
            None => statuses.remove(&self.name),
        };
        let line = match statuses.values().cloned().collect::<Vec<_>>().join(" | ") {
            all if all.is_empty() || !self.drawn => String::new(),
            all => format!("exploring {all}"),
        };
        // Clear what is below, make room, save the cursor, write without wrapping, and go back.
        terminal::show(&format!("\x1b[J\x1bD\x1bM\x1b7\x1bD\r\x1b[?7l{line}\x1b[?7h\x1b8"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if std::mem::take(&mut self.drawn) {
            self.draw(None);
        }
    }
}
