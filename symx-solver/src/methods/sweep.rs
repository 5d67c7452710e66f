//! Exhaustive enumeration, one input at a time.
//!
//! After each input, only the values of the steps that are still needed matter, and assignments that
//! agree on them are kept once. A counter or a state machine over many bytes then costs a few rows
//! per byte, and any problem with a small domain is simply enumerated.

use super::propagate::State;
use crate::expr::{BinOp, Node, Terms, Width};
use crate::path::byte_table::apply_columns;
use crate::path::sets::{ByteSet, Ranges};
use crate::problem::{Domain, Kind, Problem, Verdict};
use crate::tuning::{MAX_SWEEP_CELLS, SWEEP_BATCH, SWEEP_ROW_COST};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::Hasher;
use std::time::Instant;

/// The distinct assignments of the inputs so far.
#[derive(Default)]
struct Layer {
    /// The values of the live steps, row after row.
    cells: Vec<u64>,
    /// For each row, its row in the layer before and the value of this layer's input.
    origins: Vec<(usize, u64)>,
}

/// Gives up as soon as it is clear that more than `budget` steps would be evaluated, or at the time `until`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    root: &State,
    mut budget: usize,
    until: Option<Instant>,
) -> Option<Verdict> {
    let schedule = Schedule::new(problem);
    let mut columns = Columns::default();
    let mut place = vec![0; problem.steps.len()];
    let mut live: Vec<usize> = Vec::new();
    let mut cells = Vec::new();
    let mut history: Vec<Vec<(usize, u64)>> = Vec::new();

    for (input, steps) in schedule.steps.iter().enumerate() {
        let rows = history.last().map_or(1, Vec::len);
        let is_last = input + 1 == schedule.steps.len();
        let evaluating: usize = steps.iter().map(|&step| cost(problem.steps[step].node)).sum();
        let cost = rows * (evaluating + 2 * live.len() + if is_last { 4 } else { SWEEP_ROW_COST });
        let choices = choices(problem, root, input, budget / cost)?;
        let count: usize = choices.iter().map(|&(low, high)| (high - low) as usize + 1).sum();
        budget = budget.checked_sub(cost * count)?;

        let in_use = || live.iter().chain(steps).copied();
        in_use().enumerate().for_each(|(column, step)| place[step] = column);
        let kept: Vec<usize> = in_use().filter(|&step| schedule.last_use[step] > input).collect();
        let mut next = Layer::default();
        let mut seen = FxHashMap::default();
        let each = || choices.iter().flat_map(|&(low, high)| low..=high);
        let mut all = (0..rows).flat_map(|row| each().map(move |choice| (row, choice)));
        loop {
            let batch: Vec<(usize, u64)> = all.by_ref().take(SWEEP_BATCH).collect();
            if batch.is_empty() || kept.is_empty() && !next.origins.is_empty() {
                break;
            }
            if next.cells.len() + 4 * next.origins.len() > MAX_SWEEP_CELLS
                || until.is_some_and(|until| Instant::now() >= until)
            {
                return None;
            }
            columns.reset(batch.len());
            for column in 0..live.len() {
                columns
                    .cells
                    .extend(batch.iter().map(|&(row, _)| cells[row * live.len() + column]));
            }
            let mut alive = [true; SWEEP_BATCH];
            for &index in steps {
                let step = &problem.steps[index];
                let values = columns.evaluate(terms, problem, index, &place, &batch);
                let facts = &root.facts[index];
                if step.allowed.is_some() || *facts != terms.facts(step.term) {
                    step.filter(facts, values, &mut alive);
                    if !alive[..batch.len()].contains(&true) {
                        break;
                    }
                }
            }
            for (row, &origin) in batch.iter().enumerate().filter(|&(row, _)| alive[row]) {
                let values =
                    kept.iter().map(|&step| columns.cells[place[step] * batch.len() + row]);
                next.push(values, origin, &mut seen);
            }
        }
        if next.origins.is_empty() {
            return Some(Verdict::Unsat);
        }
        history.push(next.origins);
        (live, cells) = (kept, next.cells);
    }

    let mut inputs = vec![0; problem.inputs.len()];
    let mut row = 0;
    for (input, origins) in inputs.iter_mut().zip(&history).rev() {
        (row, *input) = origins[row];
    }
    problem.accepts(terms, &inputs, &mut Vec::new()).then_some(Verdict::Sat(inputs))
}

impl Layer {
    /// Adds a row unless an equal one is there. A clash of hashes only keeps a row twice.
    fn push(
        &mut self,
        values: impl Iterator<Item = u64>,
        origin: (usize, u64),
        seen: &mut FxHashMap<u64, usize>,
    ) {
        let start = self.cells.len();
        self.cells.extend(values);
        let row = &self.cells[start..];
        let mut hasher = FxHasher::default();
        row.iter().for_each(|&value| hasher.write_u64(value));
        let first = *seen.entry(hasher.finish()).or_insert(self.origins.len());
        if first < self.origins.len() && self.cells[first * row.len()..][..row.len()] == *row {
            self.cells.truncate(start);
        } else {
            self.origins.push(origin);
        }
    }
}

/// When each step can be evaluated, and when it is last read.
struct Schedule {
    /// For each input, the steps that depend on it and on no later one.
    steps: Vec<Vec<usize>>,
    last_use: Vec<usize>,
}

impl Schedule {
    fn new(problem: &Problem) -> Self {
        let mut steps = vec![Vec::new(); problem.inputs.len()];
        let mut ready = vec![0; problem.steps.len()];
        let mut last_use = vec![0; problem.steps.len()];
        for (index, step) in problem.steps.iter().enumerate() {
            ready[index] = match step.kind {
                Kind::Constant(_) => continue,
                Kind::Word(input) | Kind::Table(input, _) => input,
                Kind::Operation(operands) => {
                    let input =
                        operands.iter().fold(0, |latest, &operand| ready[operand].max(latest));
                    operands
                        .iter()
                        .for_each(|&operand| last_use[operand] = last_use[operand].max(input));
                    input
                }
            };
            steps[ready[index]].push(index);
        }
        Self { steps, last_use }
    }
}

/// The values of several steps over one batch of rows.
#[derive(Default)]
struct Columns {
    cells: Vec<u64>,
    rows: usize,
    constants: [Vec<u64>; 3],
}

impl Columns {
    fn reset(&mut self, rows: usize) {
        self.cells.clear();
        self.rows = rows;
    }

    /// Appends the column of a step, and returns it.
    fn evaluate(
        &mut self,
        terms: &Terms,
        problem: &Problem,
        index: usize,
        place: &[usize],
        batch: &[(usize, u64)],
    ) -> &[u64] {
        let (step, start, rows) = (&problem.steps[index], self.cells.len(), self.rows);
        match &step.kind {
            Kind::Table(_, table) => {
                self.cells.extend(batch.iter().map(|&(_, byte)| table.at(byte as u8)))
            }
            Kind::Operation(operands) => {
                self.cells.resize(start + rows, 0);
                let (earlier, out) = self.cells.split_at_mut(start);
                let mut sources = [&[][..]; 3];
                for ((source, &operand), filler) in
                    sources.iter_mut().zip(operands).zip(&mut self.constants)
                {
                    *source = match problem.steps[operand].kind {
                        Kind::Constant(value) => {
                            filler.clear();
                            filler.resize(rows, value);
                            filler
                        }
                        _ => &earlier[place[operand] * rows..][..rows],
                    };
                }
                apply_columns(terms, step.node, step.width, sources, out);
            }
            _ => self.cells.extend(batch.iter().map(|&(_, value)| value)),
        }
        &self.cells[start..]
    }
}

/// Ranges with one value for each way in which an input can affect the problem, unless there are over `limit`.
fn choices(problem: &Problem, root: &State, input: usize, limit: usize) -> Option<Vec<(u64, u64)>> {
    match problem.inputs[input].domain {
        Domain::Word(index) => {
            let (step, facts) = (&problem.steps[index], root.facts[index]);
            let hull = Ranges::between(facts.min, facts.max);
            let values = step.allowed.as_ref().map_or(hull.clone(), |own| own.intersect(&hull));
            let sizes = values.runs().iter().map(|&(low, high)| u128::from(high - low) + 1);
            (sizes.sum::<u128>() <= limit as u128).then(|| values.runs().to_vec())
        }
        Domain::Byte(_, ref readers) => {
            let set = root.sets[input];
            let tables = readers.iter().filter_map(|&step| match &problem.steps[step].kind {
                Kind::Table(_, table) => Some((table, problem.steps[step].width)),
                _ => None,
            });
            let mut classes = vec![set];
            for (table, _) in tables.clone().filter(|&(_, width)| width == Width::BOOL) {
                let halves =
                    classes.iter().flat_map(|&class| [class & table.truth, class & !table.truth]);
                classes = halves.filter(|half| !half.is_empty()).collect();
            }
            let wide: Vec<_> =
                tables.filter(|&(_, width)| width != Width::BOOL).map(|(table, _)| table).collect();
            let mut choices = Vec::new();
            for class in classes {
                let outputs = |byte: u8| wide.iter().map(move |table| table.at(byte));
                let class = if wide.is_empty() { ByteSet::only(class.first()?) } else { class };
                let mut members: Vec<u8> = class.iter().collect();
                members.dedup_by(|a, b| outputs(*a).eq(outputs(*b)));
                members.sort_by(|&a, &b| outputs(a).cmp(outputs(b)));
                members.dedup_by(|a, b| outputs(*a).eq(outputs(*b)));
                choices.extend(members.into_iter().map(|byte| (byte.into(), byte.into())));
            }
            (choices.len() <= limit).then_some(choices)
        }
    }
}

/// What an operation costs, compared with an addition.
pub fn cost(node: Node) -> usize {
    use BinOp::*;
    match node {
        Node::Bin(Add | Sub | Mul | And | Or | Xor | Eq | Ult | Slt | Shl, ..) => 1,
        Node::Un(..) | Node::Bin(..) => 4,
        Node::Tri(..) => 16,
        _ => 1,
    }
}
