//! Makes each choice as the policy says, and adds those that the run turns out to need.

use super::Tree;
use crate::exec::{Run, Task};
use crate::machine::{Stop, Touch};
use crate::schedule::clock::Clock;
use crate::schedule::code::Code;
use crate::schedule::operation::{Effect, Kind, Operation, Part};
use crate::schedule::order::{self, Event, conflict};
use crate::schedule::policy::{Policy, members};
use crate::schedule::story::Choice;
use crate::schedule::threads::Next;
use crate::schedule::walk::{Node, Walk};
use crate::tuning::schedule::EVENT_COST;

impl Tree {
    /// The run ends early, at least for some inputs. So the last event conflicts with all that follows.
    pub(super) fn may_end(&mut self, code: &mut Code, walk: &Walk) {
        code.contended.extend(self.events.last().map(|event| event.operation.site));
        let (Policy::Reduced, Some(node)) = (&self.policy, walk.node) else { return };
        let node = &mut self.nodes[node];
        node.current.iter_mut().for_each(|current| current.1 = None);
        members(node.enabled).for_each(|thread| node.add(thread));
    }

    /// Picks what to try first, and keeps the state if there may be more. Gives nothing if all that can
    /// follow has been covered.
    pub(super) fn choose(
        &mut self,
        run: &mut Run,
        code: &Code,
        walk: &mut Walk,
        enabled: u64,
    ) -> Option<Choice> {
        if walk.threads.all[0].next == Next::Finishes {
            walk.returned_at.get_or_insert(walk.events);
        }
        let ways =
            |thread: usize| walk.threads.ways(&run.info.local, thread, &walk.operation(thread));
        let every_way = |thread: usize| (0..ways(thread)).map(move |way| Choice { thread, way });
        let (last, count) = (walk.turn.0, walk.threads.all.len());
        let must_give_way = walk.must_give_way(enabled);
        let awake = walk.sleep.iter().fold(enabled, |set, it| set & !(1 << it.0));
        let in_turn = (0..count).map(|offset| (last + usize::from(must_give_way) + offset) % count);
        let mut in_turn = in_turn.filter(|thread| awake >> thread & 1 == 1);
        let mut todo: Vec<_> = match &mut self.policy {
            Policy::Reduced => every_way(in_turn.next()?).collect(),
            Policy::Bounded(bound) => {
                let is_worth_preempting = || {
                    let Operation { part, site, .. } = walk.operation(last);
                    part != Part::Whole || code.contended.contains(&site)
                };
                let is_wanted = |&thread: &usize| match thread == last {
                    true => !must_give_way,
                    false => walk.preemption(enabled, thread).is_none() || is_worth_preempting(),
                };
                let all = in_turn.filter(is_wanted).flat_map(every_way);
                let (within, beyond): (Vec<_>, Vec<_>) =
                    all.partition(|&it| walk.cost + walk.cost_of(enabled, it) <= *bound);
                self.has_met_its_bound |= !beyond.is_empty();
                within
            }
            Policy::Following(choices) => {
                let is_possible = |it: &&Choice| {
                    members(enabled).any(|thread| thread == it.thread && it.way < ways(thread))
                };
                let given = choices.get(walk.choices).filter(is_possible).copied();
                vec![given.or_else(|| every_way(in_turn.next()?).next())?]
            }
            Policy::Random(priorities) => {
                if must_give_way {
                    priorities.demote(last, walk.choices);
                }
                vec![priorities.choose(enabled, walk.choices, ways)]
            }
        };
        todo.reverse();
        let first = todo.pop()?;
        walk.node = None;
        walk.enabled = enabled;
        if !todo.is_empty() || matches!(self.policy, Policy::Reduced) && !enabled.is_power_of_two()
        {
            let task = Box::new(Task { state: run.m().fork(), info: run.info.clone() });
            let chosen = walk.sleep.iter().fold(1 << first.thread, |set, it| set | 1 << it.0);
            self.nodes.push(Node {
                task,
                walk: walk.clone(),
                enabled,
                todo,
                chosen,
                current: None,
            });
            walk.node = Some(self.nodes.len() - 1);
        }
        Some(first)
    }

    pub(super) fn take(&mut self, run: &mut Run, walk: &mut Walk, choice: Choice) {
        let Choice { thread, way } = choice;
        if let (Policy::Reduced, Some(node)) = (&self.policy, walk.node) {
            self.nodes[node].current.get_or_insert((thread, Some(Vec::new())));
        }
        walk.choices += 1;
        walk.cost += walk.cost_of(walk.enabled, choice);
        (walk.way, walk.preempts) = (way, walk.preemption(walk.enabled, thread));
        walk.turn = (thread, if walk.turn.0 == thread { walk.turn.1 + 1 } else { 1 });
        walk.threads.doing = Some(walk.operation(thread).begin(way, false));
        walk.threads.switch_to(run, thread);
    }

    /// Adds the event of an operation that has been done.
    pub(super) fn add(
        &mut self,
        run: &mut Run,
        code: &mut Code,
        walk: &mut Walk,
        operation: Operation,
        effect: Effect,
    ) -> Result<(), Stop> {
        let (Effect { touches, was_free }, thread) = (effect, walk.threads.running);
        let after = &mut walk.threads.own_mut().after;
        self.order(code, (thread, &operation, &touches), after);
        after.tick(thread);
        let after = after.clone();
        code.work += EVENT_COST + walk.events as u64 / 16;
        walk.sleep.retain(|(_, theirs)| !conflict(theirs, &touches));
        if let Some((_, Some(all))) = walk.node.and_then(|it| self.nodes[it].current.as_mut()) {
            all.extend(touches.iter().filter(|it| !all.contains(it)).collect::<Vec<_>>());
        }
        let (node, way, preempts) =
            (walk.node, std::mem::take(&mut walk.way), walk.preempts.take());
        tracing::trace!(
            step = walk.events,
            thread,
            way,
            ?touches,
            function = run.exec.m.image.symbols().name(operation.at)
        );
        self.events.push(Event {
            thread,
            operation,
            way,
            touches,
            was_free,
            after,
            node,
            preempts,
        });
        walk.events += 1;
        match operation.kind {
            Kind::Wait { .. } | Kind::Wake { .. } | Kind::Kernel(_) => walk.threads.catch_up(run),
            _ => Ok(()),
        }
    }

    /// See [`order::place`]. Makes sure that each reversal will be tried.
    pub(super) fn order(
        &mut self,
        code: &mut Code,
        next: (usize, &Operation, &[Touch]),
        after: &mut Clock,
    ) {
        let (is_reduced, nodes) = (matches!(self.policy, Policy::Reduced), &mut self.nodes);
        order::place(&self.events, next, after, |event, firsts| {
            code.contended.extend([event.operation.site, next.1.site]);
            let Some(node) = event.node.filter(|_| is_reduced).map(|it| &mut nodes[it]) else {
                return;
            };
            let Some(firsts) = firsts else {
                return members(node.enabled).for_each(|it| node.add(it));
            };
            let possible = firsts & node.enabled;
            if possible & node.chosen == 0 {
                let own = members(possible).find(|&thread| thread == next.0);
                own.or_else(|| members(possible).next())
                    .into_iter()
                    .for_each(|thread| node.add(thread));
            }
        });
    }
}
