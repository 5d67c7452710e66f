//! Up to which size a search has covered its inputs. `growth.rs` says why that can be claimed.

use super::Search;
use crate::exec::Executor;
use crate::tuning::search::{FANNING_POWER, FANNING_ROOM, SHORT_SEARCH};
use std::time::Duration;

impl Search {
    /// The least size of the tasks that wait in this process.
    pub fn least_waiting(&self) -> Option<usize> {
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
        let size = self.least_open().and_then(|open| open.checked_sub(1));
        let has_passed = |&size: &usize| self.ledger.least_passed().is_some_and(|it| it <= size);
        size.filter(has_passed).max(self.history.proved_up_to)
    }

    /// Whether paths of larger inputs have clearly more forks than those of the least open size.
    pub fn forks_more_when_larger(&self) -> bool {
        self.least_busy().is_some_and(|open| self.growth.deepens_after(open))
    }

    /// The time that any process has spent on inputs of this size.
    pub fn cost_of(&self, size: usize) -> Duration {
        self.growth.cost(size)
    }

    /// See `Growth::power_at`.
    pub fn power_at(&self, size: usize) -> f64 {
        self.growth.power_at(size)
    }

    /// So many forks on a path would be clearly more than those up to this size have.
    pub fn deeper_than(&self, size: usize) -> Option<u32> {
        self.growth.deeper_than(size)
    }

    /// The processor time that it is likely to need in all, at least. See `Growth::forecast`.
    pub fn forecast(&self, exec: &Executor, deepens: bool) -> Option<Duration> {
        let open = self.least_busy()?;
        self.growth.forecast(open, self.last_size(exec, open)?, deepens)
    }

    /// Whether it may well end so soon that neither pruning nor merging would earn what it costs to start.
    /// `None` if there is no telling yet.
    pub fn looks_short(&self, exec: &Executor) -> Option<bool> {
        if self.spent() >= SHORT_SEARCH {
            return Some(false);
        }
        self.forecast(exec, false).map(|time| time < SHORT_SEARCH)
    }

    /// Whether its forks multiply already, with most of the sizes still to come.
    pub(super) fn fans_out(&self, exec: &Executor) -> bool {
        self.least_busy().is_some_and(|open| {
            self.growth.forks_outgrow(open, FANNING_POWER)
                && self.last_size(exec, open) >= Some(FANNING_ROOM * open)
        })
    }

    /// Growth slows wherever a collection is at its limit, unless it is one of many in a longer one.
    /// It ends where the test rejects inputs.
    pub fn last_size(&self, exec: &Executor, open: usize) -> Option<usize> {
        let largest = self.frontier.sizes().map_or(0, |sizes| *sizes.end()).max(self.largest_lent);
        let mut limits = exec.world.length_limits().iter().map(|&(limit, _)| limit);
        Some(
            limits.find(|&limit| limit >= open && !exec.world.is_nested_limit(limit))?.min(largest),
        )
    }
}
