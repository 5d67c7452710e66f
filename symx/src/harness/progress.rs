//! One status line, shared by the tests that have been exploring for over a second.
//!
//! It is drawn below the cursor, because the test harness may be in the middle of a line. A log
//! gets a line of its own each minute instead.

use super::present::{amount, terminal};
use crate::outcome::Stats;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);
const LOG_PERIOD: Duration = Duration::from_secs(60);

static STATUSES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// One test's part of the status line, removed when this is dropped.
pub struct Progress {
    name: String,
    started: Instant,
    /// When to show it next.
    next: Instant,
    is_logged: bool,
    drawn: bool,
}

impl Progress {
    pub fn start(name: &str) -> Self {
        let started = Instant::now();
        let is_logged = !terminal::is_interactive();
        let next = started + if is_logged { LOG_PERIOD + PATIENCE } else { PATIENCE };
        Self { name: name.to_owned(), started, next, is_logged, drawn: false }
    }

    pub fn update(&mut self, stats: &Stats, failures: usize) {
        let now = Instant::now();
        if now < self.next {
            return;
        }
        let mut status = format!(
            "{} {}s: {}, {}",
            self.name,
            (now - self.started).as_secs(),
            amount(stats.paths, "path"),
            amount(stats.instructions, "instruction"),
        );
        if stats.edges > 0 {
            status += &format!(
                ", {} over {}",
                amount(stats.native_runs, "run"),
                amount(stats.edges, "edge")
            );
        }
        if failures > 0 {
            status += &format!(", {}", amount(failures as u64, "failure"));
        }
        if self.is_logged {
            self.next = now + LOG_PERIOD;
            terminal::show(&format!("symx: exploring {status}\n"));
        } else {
            (self.next, self.drawn) = (now + REFRESH, true);
            self.draw(Some(status));
        }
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
