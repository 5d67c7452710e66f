//! Up to which size a search has covered its inputs. `growth.rs` says why that can be claimed.

use super::Search;
use crate::exec::Executor;
use std::time::Duration;

impl Search {
    /// The least size of the tasks that wait in this process.
    pub(super) fn least_waiting(&self) -> Option<usize> {
        let ready = self.frontier.sizes().map(|sizes| *sizes.start());
        ready.into_iter().chain(self.deferred.least_size()).min()
    }

    /// No input that has yet to pass is smaller than this. `None` if all have passed.
    pub fn least_open(&self) -> Option<usize> {
        let lent = self.has_loans().then_some(self.least_lent);
        [self.least_waiting(), lent, self.ledger.least_dropped()].into_iter().flatten().min()
    }

    /// The same as far as work goes, by what workers last said. It only steers.
    pub fn least_busy(&self) -> Option<usize> {
        self.least_waiting().into_iter().chain(self.has_loans().then_some(self.workers_at)).min()
    }

    /// Every input with no longer collection has passed, and there was one.
    pub fn proved_up_to(&self) -> Option<usize> {
        let size = self.least_open()?.checked_sub(1)?;
        (self.ledger.least_passed()? <= size).then_some(size)
    }

    /// The processor time that it is likely to need in all, at least.
    pub fn forecast(&self, exec: &Executor) -> Option<Duration> {
        // Growth slows wherever a collection is at its limit, and ends where the test rejects inputs.
        let open = self.least_busy()?;
        let largest = self.frontier.sizes().map_or(0, |sizes| *sizes.end()).max(self.largest_lent);
        let mut limits = exec.world.length_limits().iter().map(|&(limit, _)| limit);
        self.growth.forecast(open, limits.find(|&limit| limit >= open)?.min(largest))
    }
}
