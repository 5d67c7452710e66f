//! Runs a thread up to its next operation, and records its plain accesses on the way.

use super::atomics::{Action, Order};
use super::code::{Code, Facts, Instruction, Model, Role};
use super::operation::{Kind, Operation};
use super::races::{Access, Manner};
use super::threads::{Next, Threads};
use crate::expr::Width;
use crate::ir::{Addr, Block};
use crate::machine::{Machine, Need, Stop, Touch, Value, Watcher};
use std::rc::Rc;

/// It stops the machine with [`Stop::Watched`] once it has set what the thread does next.
pub struct Watch<'a> {
    threads: &'a mut Threads,
    code: &'a mut Code,
    facts: Option<Rc<Facts>>,
}

impl<'a> Watch<'a> {
    pub fn new(threads: &'a mut Threads, code: &'a mut Code) -> Self {
        Self { threads, code, facts: None }
    }

    fn stop_at(&mut self, operation: Operation) -> Result<(), Stop> {
        self.threads.note_loan(self.code, operation.addr.0, 1);
        self.threads.own_mut().next = Next::Does(operation);
        Err(Stop::Watched)
    }

    fn call(&mut self, m: &mut Machine, model: Model) -> Result<(), Stop> {
        match model {
            Model::Join => return self.join(m),
            Model::Indivisible => {
                self.threads.is_mid_call = false;
                return Ok(());
            }
            Model::TryJoin => {
                return Err(Stop::unsupported("the schedules of a join that may give up"));
            }
            _ => {}
        }
        let Some(owner) = self.code.owner(m, Role::Library, m.state.pc) else { return Ok(()) };
        let caller = m.state.frames.last().map(|frame| Addr(frame.returns_to.0 - 1));
        // std's own code may have fences that were inlined to nothing, so its orders are not trusted.
        let is_direct = caller == Some(owner);
        let mut order = |index: usize| {
            let value = m.argument(index).bits(&mut m.terms, 0, Width::W8);
            Ok::<_, Stop>(Order::ALL[(m.concrete(value, Need::Exact)? as usize).min(4)])
        };
        let kind = match model {
            Model::Fence | Model::CompilerFence => {
                let is_idiom = self.threads.own().has_just_fenced;
                match order(0)? {
                    Order::SeqCst if model == Model::Fence || is_idiom => Kind::Fence,
                    order if model == Model::Fence => {
                        let Threads { all, running, sequence, .. } = self.threads;
                        Rc::make_mut(&mut all[*running]).view.fence(order, sequence);
                        return Ok(());
                    }
                    _ => return Ok(()),
                }
            }
            Model::Atomic(action, width) => {
                let orders = match action {
                    Action::Load => [order(1)?; 2],
                    Action::Exchange { .. } => [order(3)?, order(4)?],
                    _ => [order(2)?; 2],
                };
                let only_reads = matches!(action, Action::Load | Action::Exchange { .. });
                let is_refused = match orders[1] {
                    Order::Release => only_reads,
                    Order::Acquire => action == Action::Store,
                    Order::AcqRel => only_reads || action == Action::Store,
                    _ => false,
                };
                if is_refused {
                    // The method panics.
                    return Ok(());
                } else if is_direct {
                    Kind::Atomic { action, width, orders }
                } else {
                    let action = match action {
                        Action::Exchange { .. } => Action::Exchange { is_weak: false },
                        other => other,
                    };
                    self.code.note_unknown_order(m, m.state.pc);
                    Kind::Trusted { action, width }
                }
            }
            _ => Kind::Lock { is_call: true },
        };
        let addr = match kind {
            Kind::Fence => Addr(0),
            _ => Addr(m.concrete(m.argument(0), Need::Exact)?),
        };
        if kind != Kind::Fence && self.threads.is_private(m, self.code, addr) {
            return Ok(());
        }
        self.stop_at(Operation::new(m, kind, addr, m.state.pc, owner))
    }

    fn join(&mut self, m: &mut Machine) -> Result<(), Stop> {
        let pointer = m.concrete(m.argument(0), Need::Exact)?;
        let Some(number) = self.threads.all.iter().rposition(|it| it.pointer == pointer) else {
            return Ok(());
        };
        let (other, is_self) =
            (Rc::clone(&self.threads.all[number]), number == self.threads.running);
        let own = self.threads.own_mut();
        if other.next != Next::Ended && !is_self {
            own.next = Next::Joins(number);
            return Err(Stop::Watched);
        }
        own.view.clock.join(&other.view.clock);
        own.after.join(&other.after);
        Ok(())
    }

    /// Bookkeeping counts references and running threads on the heap. It releases at each update, and
    /// acquires where it has taken a count to zero or reads one. Its other locks order nothing.
    fn keep_books(&mut self, addr: Addr, is_locked: bool, stored: Option<Value>) {
        let is_known = self.threads.locations.get(super::threads::hash(addr)).is_some();
        if is_locked != stored.is_some() || !is_locked && !is_known {
            return;
        }
        let after = self.threads.own().after.clone();
        let (location, view, _) = self.threads.location(addr);
        if stored.is_none_or(|value| value == Value::Known(0)) {
            view.clock.join(location.released());
        }
        if is_locked {
            location.released().join(&view.release());
            location.bookkept.join(&after);
            location.version += 1;
        } else {
            let bookkept = location.bookkept.clone();
            self.threads.own_mut().after.join(&bookkept);
        }
    }

    #[inline(never)]
    fn shared_access(
        &mut self,
        m: &mut Machine,
        (block, index): (&Block, usize),
        touch: Touch,
        stored: Option<Value>,
    ) -> Result<(), Stop> {
        let facts = self.facts.clone().expect("the block has been entered");
        let at = block.addr_of(index);
        let instruction = facts.atomics.iter().find(|it| it.0 == at).map(|it| it.1);
        if instruction != Some(Instruction::Fence)
            && self.threads.is_private(m, self.code, touch.addr)
        {
            return Ok(());
        }
        let Some(owner) = self.code.owner(m, facts.function.role, at) else {
            if m.is_modelled(touch.addr) {
                let is_locked = instruction.is_some_and(|it| it != Instruction::Unsure);
                self.keep_books(touch.addr, is_locked, stored);
            }
            return Ok(());
        };
        let Some(instruction) = instruction else {
            let access =
                Access { thread: self.threads.running, touch, manner: Manner::Plain, at, owner };
            return self.threads.record(m, self.code, access);
        };
        self.code.note_unknown_order(m, at);
        let caller = m.state.frames.last().map_or(at, |frame| Addr(frame.returns_to.0 - 1));
        let mut functions = [at, caller].into_iter().map(|it| self.code.function(&m.image, it));
        let kind = match instruction {
            Instruction::Exchange if functions.any(|it| it.takes_a_lock) => {
                Kind::Lock { is_call: false }
            }
            _ => Kind::Instruction(instruction, touch.len),
        };
        self.stop_at(Operation::new(m, kind, touch.addr, at, owner))
    }
}

impl Watcher for Watch<'_> {
    #[inline]
    fn enter(&mut self, m: &mut Machine, block: &Block) -> Result<(), Stop> {
        let facts = self.code.facts(&m.image, block);
        let model = facts.function.model.filter(|_| m.state.resume.is_none());
        self.facts = Some(facts);
        model.map_or(Ok(()), |model| self.call(m, model))
    }

    #[inline(always)]
    fn access(
        &mut self,
        m: &mut Machine,
        place: (&Block, usize),
        touch: Touch,
        stored: Option<Value>,
    ) -> Result<(), Stop> {
        let is_ordinary = self.facts.as_ref().is_some_and(|it| it.atomics.is_empty());
        if is_ordinary && self.threads.is_private(m, self.code, touch.addr) {
            return Ok(());
        }
        self.shared_access(m, place, touch, stored)
    }
}
