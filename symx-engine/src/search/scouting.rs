//! Picks tasks in turn or ahead of it, so that the latter cost a search that prunes only their own time.

use super::Search;
use crate::config::Search as Order;
use crate::exec::{Detour, Executor, Gain, Task};
use crate::merge::{Bundle, Waiting};

impl Search {
    /// The strategy's choice. While pruning pays well it is a copy, and the task goes on waiting.
    pub(super) fn pop_out_of_turn(&mut self, exec: &Executor) -> Option<Bundle> {
        let ticket = self.frontier.pick(self.is_crowded(exec))?;
        let (first, rank) = self.frontier.peek(ticket);
        if is_spare(first) && self.gain() < Gain::Orderly {
            // Its inputs would soon be explored twice over.
            self.frontier.take(ticket);
            return None;
        }
        let is_new = self.settings.order == Order::Auto
            && self.pruner.is_enabled()
            && first.info.detour.as_ref().is_none_or(|it| it.is_final());
        let copy = is_new.then(|| Box::new(first.clone()));
        let Some(mut copy) = copy else { return self.frontier.take(ticket) };
        copy.info.detour = None;
        if self.gain() >= Gain::Orderly {
            tracing::trace!("a copy runs out of turn");
            copy.info.detour = Some(Detour::spare(rank));
            return Some(vec![copy]);
        }
        let mut bundle = self.frontier.take(ticket)?;
        bundle[0].info.detour = Some(Detour::from(copy, rank));
        Some(bundle)
    }

    /// The next of the smallest inputs, depth first. `None` if that was spare.
    pub(super) fn pop_in_turn(&mut self) -> Option<Bundle> {
        let mut bundle = self.frontier.pop_smallest()?;
        let Some(detour) = bundle[0].info.detour.take() else { return Some(bundle) };
        if self.gain() >= Gain::Orderly && !detour.is_final() {
            let start = detour.take_back()?;
            tracing::trace!("a detour is taken back");
            return Some(vec![start]);
        }
        detour.make_final();
        Some(bundle).filter(|_| !detour.is_spare())
    }

    /// The next deferred task. `None` if that was spare, and is no longer ahead of the others.
    pub(super) fn pop_deferred(&mut self) -> Option<Bundle> {
        let task = self.deferred.pop()?;
        let is_ahead = self.frontier.sizes().is_some_and(|sizes| *sizes.start() < task.size());
        (is_ahead || !is_spare(&task)).then(|| vec![task])
    }
}

fn is_spare(task: &Task) -> bool {
    task.info.detour.as_ref().is_some_and(|it| it.is_spare())
}
