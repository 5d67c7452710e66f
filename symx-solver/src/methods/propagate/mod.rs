//! What each step of a problem can still be, narrowed from operands to results and back.

mod backward;
pub mod cones;
mod order;

use crate::expr::{Facts, Node, Terms, Width};
use crate::limits::is_checkpoint;
use crate::path::sets::ByteSet;
use crate::problem::{Domain, Kind, Problem};
use crate::tuning::MAX_PROPAGATION_ROUNDS;

/// No solution is left.
pub struct Conflict;

pub type Narrowing = Result<(), Conflict>;

/// A superset of a problem's solutions.
#[derive(Clone)]
pub struct State {
    /// Each has a value. A step that is left with none is a [`Conflict`] at once.
    pub facts: Vec<Facts>,
    /// For each input that is a byte.
    pub sets: Vec<ByteSet>,
    marks: Vec<Marks>,
    /// When each byte input last lost a value.
    set_changed: Vec<u32>,
    clock: u32,
    /// How many steps were worked on, for budgets.
    pub work: usize,
}

/// Readings of the clock, which let a pass skip the steps around which nothing changed.
#[derive(Clone, Copy, Default)]
struct Marks {
    changed: u32,
    forward: u32,
    backward: u32,
    /// Whether something other than its operands narrowed the step.
    demanded: bool,
}

impl State {
    pub fn new(terms: &Terms, problem: &Problem) -> Result<Self, Conflict> {
        let sets = problem.inputs.iter().map(|input| match input.domain {
            Domain::Byte(set, _) => set,
            Domain::Word(_) => ByteSet::EMPTY,
        });
        let mut state = Self {
            facts: problem.steps.iter().map(|step| terms.facts(step.term)).collect(),
            sets: sets.collect(),
            marks: vec![Marks::default(); problem.steps.len()],
            set_changed: vec![0; problem.inputs.len()],
            clock: 1,
            work: 0,
        };
        // The facts that terms carry already cover inputs that may have any value.
        for (index, input) in problem.inputs.iter().enumerate() {
            state.set_changed[index] =
                (u64::from(state.sets[index].len()) <= input.width.mask()).into();
        }
        for (index, step) in problem.steps.iter().enumerate() {
            if let Some(facts) = step.allowed.as_ref().and_then(|allowed| allowed.facts(step.width))
            {
                state.narrow(problem, index, facts)?;
                state.marks[index].demanded = true;
            }
        }
        state.propagate(terms, problem)?;
        Ok(state)
    }

    /// Narrows until nothing changes, or for a few rounds. To stop early only leaves a larger superset.
    pub fn propagate(&mut self, terms: &Terms, problem: &Problem) -> Narrowing {
        for round in 0..MAX_PROPAGATION_ROUNDS {
            self.forward(terms, problem)?;
            let before = self.clock;
            self.backward(terms, problem)?;
            let settled = self.clock == before;
            if settled || round == 0 || round == MAX_PROPAGATION_ROUNDS - 1 {
                order::deduce(problem, self)?;
            }
            self.work += problem.steps.len() / 8;
            if self.clock == before || problem.is_overdue() {
                break;
            }
        }
        Ok(())
    }

    fn forward(&mut self, terms: &Terms, problem: &Problem) -> Narrowing {
        for (index, step) in problem.steps.iter().enumerate() {
            if is_checkpoint(index) && problem.is_overdue() {
                break;
            }
            let since = self.marks[index].forward;
            let facts = match step.kind {
                Kind::Table(input, ref table) if self.set_changed[input] > since => {
                    let set = self.sets[input];
                    match (step.node, set.first(), set.last()) {
                        (Node::Var(_), Some(low), Some(high)) => {
                            Facts::range(step.width, low.into(), high.into())
                        }
                        _ => table.facts(set, step.width),
                    }
                }
                Kind::Operation(operands) if self.changed_since(operands, since) => {
                    step.transfer(terms, operands, &self.facts)
                }
                _ => continue,
            };
            // The operands have values, so this would be a wrong rule and not a conflict.
            assert!(!facts.is_empty(), "the facts of {:?} allow no value", step.node);
            self.work += 1;
            self.meet(problem, index, facts)?;
            self.marks[index].forward = self.clock;
        }
        Ok(())
    }

    fn backward(&mut self, terms: &Terms, problem: &Problem) -> Narrowing {
        for (index, step) in problem.steps.iter().enumerate().rev() {
            if is_checkpoint(index) && problem.is_overdue() {
                break;
            }
            let Marks { changed, backward: since, demanded, .. } = self.marks[index];
            match step.kind {
                _ if !demanded => continue,
                Kind::Table(input, ref table) if changed > since => {
                    let (set, facts) = (self.sets[input], self.facts[index]);
                    let plain = || facts == Facts::range(step.width, facts.min, facts.max);
                    let kept = match (step.width, facts.as_const()) {
                        (Width::BOOL, Some(1)) => set & table.truth,
                        (_, Some(0)) => set & !table.truth,
                        _ if matches!(step.node, Node::Var(_)) && plain() => {
                            set & ByteSet::range(facts.min as u8, facts.max as u8)
                        }
                        _ => set.filter(|byte| facts.contains(step.width, table.at(byte))),
                    };
                    self.narrow_set(input, kept)?;
                }
                Kind::Operation(operands)
                    if changed > since || self.changed_since(operands, since) =>
                {
                    backward::narrow_operands(terms, problem, self, index, operands)?;
                }
                _ => continue,
            }
            self.work += 1;
            self.marks[index].backward = self.clock;
        }
        Ok(())
    }

    #[inline]
    fn changed_since(&self, operands: [usize; 3], since: u32) -> bool {
        let [a, b, c] = operands;
        self.marks[a].changed.max(self.marks[b].changed).max(self.marks[c].changed) > since
    }

    /// Requires a step to fit `facts`.
    pub fn narrow(&mut self, problem: &Problem, step: usize, facts: Facts) -> Narrowing {
        let before = self.clock;
        self.meet(problem, step, facts)?;
        self.marks[step].demanded |= self.clock != before;
        Ok(())
    }

    pub fn narrow_set(&mut self, input: usize, allowed: ByteSet) -> Narrowing {
        if !self.sets[input].meets(allowed) {
            return Err(Conflict);
        }
        if !self.sets[input].is_subset(allowed) {
            self.sets[input] = self.sets[input] & allowed;
            self.clock += 1;
            self.set_changed[input] = self.clock;
        }
        Ok(())
    }

    fn meet(&mut self, problem: &Problem, index: usize, facts: Facts) -> Narrowing {
        let (step, before) = (&problem.steps[index], self.facts[index]);
        if before.join(facts) == facts {
            return Ok(());
        }
        let mut after = before.meet(step.width, facts).ok_or(Conflict)?;
        if let Some(allowed) = &step.allowed {
            let min = allowed.at_least(after.min).ok_or(Conflict)?;
            let max = allowed.at_most(after.max).ok_or(Conflict)?;
            if (min, max) != (after.min, after.max) {
                after = after.meet(step.width, Facts { min, max, ..after }).ok_or(Conflict)?;
            }
        }
        if after != before {
            self.facts[index] = after;
            self.clock += 1;
            self.marks[index].changed = self.clock;
        }
        Ok(())
    }

    /// The bits of an input that are known to be zero, and to be one.
    pub fn known_bits(&self, problem: &Problem, input: usize) -> (u64, u64) {
        match problem.inputs[input].domain {
            Domain::Word(step) => (self.facts[step].zeros, self.facts[step].ones),
            Domain::Byte(..) => (self.sets[input].iter().map(u64::from))
                .fold((!0, !0), |(zeros, ones), byte| (zeros & !byte, ones & byte)),
        }
    }

    /// A value that the input may still have, close to `wanted`.
    pub fn closest(&self, problem: &Problem, input: usize, wanted: u64) -> u64 {
        match problem.inputs[input].domain {
            Domain::Byte(..) => {
                let (set, wanted) = (self.sets[input], wanted.min(255) as u8);
                if set.contains(wanted) {
                    return wanted.into();
                }
                let sides = [
                    (set & ByteSet::range(0, wanted)).last(),
                    (set & ByteSet::range(wanted, 255)).first(),
                ];
                sides
                    .into_iter()
                    .flatten()
                    .min_by_key(|side| side.abs_diff(wanted))
                    .unwrap_or(0)
                    .into()
            }
            Domain::Word(step) => {
                let value = fit(&self.facts[step], problem.steps[step].width, wanted);
                problem.steps[step].allowed.as_ref().map_or(value, |allowed| allowed.nearest(value))
            }
        }
    }

    /// Tries the inputs that are closest to the path's model, then the least, then the greatest.
    pub fn guess(&self, terms: &Terms, problem: &Problem) -> Option<Vec<u64>> {
        let mut values = Vec::with_capacity(problem.steps.len());
        [None, Some(0), Some(u64::MAX)].into_iter().find_map(|wanted| {
            let pick = |input: usize| {
                self.closest(problem, input, wanted.unwrap_or(problem.inputs[input].hint))
            };
            let inputs: Vec<u64> = (0..problem.inputs.len()).map(pick).collect();
            problem.accepts(terms, &inputs, &mut values).then_some(inputs)
        })
    }
}

/// A value near `wanted` that fits `facts` as far as is easy.
pub fn fit(facts: &Facts, width: Width, wanted: u64) -> u64 {
    let clamped = wanted.clamp(facts.min, facts.max);
    let signed =
        width.signed(clamped).clamp(facts.signed_min, facts.signed_max) as u64 & width.mask();
    let value = signed & !facts.zeros | facts.ones;
    let stride = 1u64.unbounded_shl((facts.zeros | facts.ones).trailing_ones());
    let near = [value, value.wrapping_add(stride), value.wrapping_sub(stride)];
    near.into_iter().find(|&value| facts.contains(width, value)).unwrap_or(clamped)
}
