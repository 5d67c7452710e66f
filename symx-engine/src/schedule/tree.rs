//! A depth-first search over the choices of threads and the forks on inputs.
//!
//! All inputs below a choice are covered before it is taken back, and each adds the reversals that it
//! needs. So for any one input, at least the runs are made that it would have had alone.

mod choose;

use super::advance::Point;
use super::code::Code;
use super::operation::{Kind, Operation};
use super::order::Event;
use super::policy::Policy;
use super::story::{self, Choice};
use super::threads::Next;
use super::walk::{Node, Walk};
use crate::exec::{Executor, Ledger, Progress, Purpose, Run, Task};
use crate::machine::{Fault, Stop};
use crate::outcome::{ReasonKind, Schedule, Tape};
use crate::solver::{Answer, Effort};
use crate::tuning::schedule::*;
use std::rc::Rc;

/// Which inputs are run.
#[derive(Clone)]
pub enum Start {
    /// All of them. A query that is hard gets this effort.
    All(Effort),
    /// Whichever the solver has at hand.
    Sample,
    One(Tape, Purpose),
}

pub struct Found {
    pub fault: Box<Fault>,
    pub input: Tape,
    pub choices: Vec<Choice>,
    /// Its preemptions, stale reads and spurious events.
    pub cost: usize,
}

pub enum Ending {
    Covered,
    Paused,
    /// The machine is left at the fault.
    Failed(Found),
}

pub struct Tree {
    policy: Policy,
    start: Start,
    nodes: Vec<Node>,
    events: Vec<Event>,
    /// What was known when the search last started, if it has.
    lessons: Option<(u64, usize)>,
    /// Why inputs or schedules were dropped.
    pub ledger: Ledger,
    /// Whether a fork on the input was not followed, and whether the bound has cut off a choice.
    pub has_skipped_inputs: bool,
    pub has_met_its_bound: bool,
    failing_thread: usize,
}

impl Tree {
    pub fn new(policy: Policy, start: Start) -> Self {
        Self {
            policy,
            start,
            nodes: Vec::new(),
            events: Vec::new(),
            lessons: None,
            ledger: Ledger::default(),
            has_skipped_inputs: false,
            has_met_its_bound: false,
            failing_thread: 0,
        }
    }

    /// Goes on with other inputs too. It must have skipped none so far.
    pub fn widened(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The work that all trees have done, in watched instructions.
    pub fn work(exec: &Executor, code: &Code) -> u64 {
        let solver = exec.m.solver.stats();
        code.work + QUERY_COST * solver.queries + Z3_COST * solver.z3_queries
    }

    /// The schedule of the failure that has just been found.
    pub fn schedule(&self, exec: &Executor) -> Schedule {
        story::tell(&exec.m.image, &self.events, self.failing_thread)
    }

    /// Searches until it is done, finds a failure, or `must_pause`.
    pub fn search(
        &mut self,
        exec: &mut Executor,
        code: &mut Code,
        must_pause: &mut dyn FnMut(&mut Executor, &Code) -> bool,
    ) -> Ending {
        let purpose =
            if let Start::One(_, purpose) = self.start { purpose } else { Purpose::Search };
        loop {
            let is_bounded = matches!(self.policy, Policy::Bounded(_));
            let is_void = self.lessons.is_none_or(|(lessons, contended)| {
                lessons != code.lessons
                    || self.nodes.is_empty() && is_bounded && contended != code.contended.len()
            });
            let is_root = is_void || matches!(self.policy, Policy::Random(_));
            if !is_root && self.nodes.is_empty() {
                return Ending::Covered;
            } else if must_pause(exec, code) {
                return Ending::Paused;
            }
            let next = if is_root { Some(self.root(exec, code)) } else { self.backtrack(exec) };
            let Some((task, mut walk, choice)) = next else { continue };
            let mut ledger = std::mem::take(&mut self.ledger);
            let mut run = exec.start(task, purpose, &mut ledger);
            if is_root && purpose == Purpose::Describe {
                crate::exec::literals::start(run.m());
            }
            choice.into_iter().for_each(|choice| self.take(&mut run, &mut walk, choice));
            let ending = self.walk(&mut run, code, &mut walk, must_pause);
            self.ledger = ledger;
            code.schedules += u64::from(walk.threads.all.len() > 1);
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    fn root(&mut self, exec: &Executor, code: &Code) -> (Task, Walk, Option<Choice>) {
        let mut task = exec.root();
        if let Start::One(tape, purpose) = &self.start {
            task = exec.first();
            task.info.local.replay(tape.clone(), *purpose == Purpose::Describe);
        }
        task.info.local.steer();
        if let Policy::Random(priorities) = &mut self.policy {
            priorities.shuffle(story::choices(&self.events).len());
        }
        self.lessons = Some((code.lessons, code.contended.len()));
        (self.ledger, self.nodes, self.events) = Default::default();
        (self.has_skipped_inputs, self.has_met_its_bound) = (false, false);
        (task, Walk::new(&exec.m), None)
    }

    /// The next thing to try at the last node, if it has any.
    fn backtrack(&mut self, exec: &mut Executor) -> Option<(Task, Walk, Option<Choice>)> {
        let index = self.nodes.len() - 1;
        let node = &mut self.nodes[index];
        let Some(choice) = node.todo.pop() else {
            let Node { mut task, walk, enabled, .. } = self.nodes.pop()?;
            self.events.truncate(walk.events);
            return (enabled == 0 && self.settle(exec, &mut task)).then_some((*task, walk, None));
        };
        if let Some((thread, touches)) = node.current.take_if(|it| it.0 != choice.thread) {
            node.walk.sleep.extend(touches.map(|touches| (thread, touches.into())));
        }
        self.events.truncate(node.walk.events);
        Some(((*node.task).clone(), Walk { node: Some(index), ..node.walk.clone() }, Some(choice)))
    }

    /// Whether some input takes the side of a fork that was left for later.
    fn settle(&mut self, exec: &mut Executor, task: &mut Task) -> bool {
        let Some(pending) = task.info.pending.take() else { return true };
        let (query, context) = ((&task.state.path, pending.cond), task.info.context);
        let mut answer = exec.ask(&mut self.ledger, query, Effort::Brief, context);
        if let (Answer::Unknown, Start::All(effort @ Effort::Full(_))) = (&answer, &self.start) {
            answer = exec.ask(&mut self.ledger, query, *effort, context);
        }
        match answer {
            Answer::Sat(model) => exec.accept(&mut self.ledger, task, pending.cond, model),
            Answer::Unsat => return false,
            Answer::Unknown => {
                let stack = self.ledger.work.stack(context);
                self.ledger.drop_inputs(
                    ReasonKind::SolverUnknown,
                    crate::outcome::hard::QUERY,
                    stack,
                );
                return false;
            }
        }
        true
    }

    /// Runs to an end. Gives nothing if the search goes on.
    fn walk(
        &mut self,
        run: &mut Run,
        code: &mut Code,
        walk: &mut Walk,
        must_pause: &mut dyn FnMut(&mut Executor, &Code) -> bool,
    ) -> Option<Ending> {
        loop {
            let is_late =
                walk.returned_at.is_some_and(|at| walk.events > at + EVENTS_AFTER_THE_END);
            let stop = match walk.threads.advance(run, code, is_late) {
                Ok(Point::Choice(_)) if walk.events >= MOST_EVENTS => Stop::unsupported(
                    "the schedules of a run with over 20,000 synchronizing operations",
                ),
                Ok(Point::Choice(enabled)) => match self.choose(run, code, walk, enabled) {
                    Some(choice) => {
                        self.take(run, walk, choice);
                        continue;
                    }
                    None => break,
                },
                Ok(Point::Done(operation, effect)) => {
                    match self.add(run, code, walk, operation, effect) {
                        Ok(()) if !walk.events.is_multiple_of(256) => continue,
                        Ok(()) => Stop::Paused,
                        Err(stop) => stop,
                    }
                }
                Err(stop) => stop,
            };
            match stop {
                Stop::Paused if must_pause(run.exec, code) => {
                    self.set_aside(
                        Box::new(Task { state: run.m().leave(), info: run.info.clone() }),
                        walk,
                    );
                    return Some(Ending::Paused);
                }
                Stop::Paused => {}
                _ if walk.is_rejected => break,
                // What has been learned since may show that it is none.
                Stop::Fault(_) if self.lessons.is_some_and(|it| it.0 != code.lessons) => break,
                Stop::Fault(fault) => return Some(Ending::Failed(self.found(run, walk, fault))),
                Stop::Finished if is_late => {
                    let detail = "the schedules of threads that go on long after the test";
                    run.ledger.drop_inputs(ReasonKind::Unsupported, detail, Rc::default());
                    break;
                }
                stop => {
                    let is_whole = matches!(stop, Stop::Finished)
                        && walk.threads.all[0].next == Next::Finishes;
                    code.has_passed |= matches!(stop, Stop::Finished);
                    if !is_whole
                        && matches!(
                            stop,
                            Stop::Assume(_)
                                | Stop::Rejected
                                | Stop::Finished
                                | Stop::Unsupported(_)
                        )
                    {
                        self.may_end(code, walk);
                    }
                    let (assumes, nodes) =
                        (matches!(stop, Stop::Assume(_) | Stop::Rejected), self.nodes.len());
                    if self.attend(run, walk, stop) {
                        continue;
                    }
                    // A hard assumption takes the state with it.
                    let has_state =
                        self.nodes.len() == nodes && run.info.local.running_thread().is_some();
                    if !assumes || !has_state || walk.threads.is_alone() {
                        break;
                    }
                    walk.is_rejected = true;
                    walk.threads.own_mut().next = Next::Joins(walk.threads.running);
                }
            }
        }
        // An operation that is never done may have been possible earlier.
        for (thread, it) in walk.threads.all.iter().enumerate() {
            if let Next::Does(operation @ Operation { kind: Kind::Lock { .. }, .. }) = &it.next {
                self.order(
                    code,
                    (thread, operation, &[operation.likely_touch()]),
                    &mut it.after.clone(),
                );
            }
        }
        None
    }

    /// Answers a question about the input, or ends the run. Gives whether it goes on.
    fn attend(&mut self, run: &mut Run, walk: &Walk, stop: Stop) -> bool {
        // Even a run of one input has to record that it was cut short.
        if matches!(self.start, Start::One(..)) && !matches!(stop, Stop::Unsupported(_)) {
            return run.follow_model(stop).is_ok();
        }
        let goes_on = run.dispatch(stop, 0) != Some(Progress::Ended);
        let mut forks = run.take_forks();
        if let Policy::Random(priorities) = &mut self.policy {
            let index = priorities.random.usize(..forks.len() + 1);
            let Some(mut task) = (index < forks.len()).then(|| forks.swap_remove(index)) else {
                return goes_on;
            };
            if !self.settle(run.exec, &mut task) {
                return goes_on;
            }
            run.info = task.info;
            run.m().enter(task.state, crate::machine::Mode::Symbolic);
            run.apply_fixed();
            return true;
        } else if goes_on && matches!(self.start, Start::Sample) {
            self.has_skipped_inputs |= !forks.is_empty();
            return true;
        }
        forks.into_iter().for_each(|task| self.set_aside(task, walk));
        goes_on
    }

    fn set_aside(&mut self, task: Box<Task>, walk: &Walk) {
        let walk = walk.clone();
        self.nodes.push(Node {
            task,
            walk,
            enabled: 0,
            todo: Vec::new(),
            chosen: 0,
            current: None,
        });
    }

    fn found(&mut self, run: &mut Run, walk: &Walk, fault: Box<Fault>) -> Found {
        self.failing_thread = walk.threads.running;
        let (m, inputs) = (&mut run.exec.m, &run.info.local.inputs);
        let small = m.solver.minimize(&mut m.terms, &m.state.path, &inputs.wishes(), 0);
        let mut choices = story::choices(&self.events);
        // An operation that fails is no event.
        choices.extend(
            walk.threads
                .doing
                .iter()
                .map(|it| Choice { thread: walk.threads.running, way: it.way }),
        );
        Found { fault, input: inputs.tape(&m.terms, &small), choices, cost: walk.cost }
    }
}
