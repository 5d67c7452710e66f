//! A slice, compiled to an array of operations that every procedure can walk without hashing.

pub mod linear;
pub mod symmetry;

use crate::expr::{BinOp, Facts, Node, Term, Terms, TriOp, UnOp, Var, Width};
use crate::limits::is_checkpoint;
use crate::path::Path;
use crate::path::byte_table::{ByteTable, ByteTables, byte_support, is_byte};
use crate::path::sets::{ByteSet, Ranges};
use crate::path::slice::Slice;
use crate::tuning::{MAX_SIMPLE_RUNS, STEP_BYTES};
use std::rc::Rc;
use std::time::Instant;

/// Find values for `inputs` under which each step of `demands` has an allowed value.
pub struct Problem {
    /// Operands come before their uses.
    pub steps: Vec<Step>,
    /// In the order of [`Slice::vars`].
    pub inputs: Vec<Input>,
    pub demands: Vec<usize>,
    pub traits: Traits,
    /// Only for a problem so long that a few passes over it may outlast the test's time.
    pub deadline: Option<Instant>,
}

/// The kinds of operation that a problem has, which say what is worth trying on it.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Any arithmetic.
    pub sums: bool,
    /// Multiplication or division.
    pub products: bool,
    /// Anything that moves or masks bits.
    pub bits: bool,
    /// Exclusive or, of numbers.
    pub xors: bool,
    /// Anything that rounds or converts a float.
    pub floats: bool,
    /// Comparisons of floats, which are those of a sign and a magnitude.
    pub float_order: bool,
}

impl Traits {
    /// Whether it has arithmetic that a reading as integers can follow.
    pub fn suits_integers(self) -> bool {
        (self.sums || self.float_order) && !self.floats
    }

    fn note(&mut self, node: Node, width: Width) {
        use BinOp::*;
        match node {
            Node::Bin(Add | Sub, ..) | Node::Un(UnOp::Neg, _) => self.sums = true,
            Node::Bin(FAdd | FSub | FMul | FDiv, ..) | Node::Tri(TriOp::FMulAdd, ..) => {
                self.floats = true
            }
            Node::Bin(FEq | FLt | FLe | FUnordered, ..) => self.float_order = true,
            Node::Bin(Mul | MulHighU | MulHighS | UDiv | URem | SDiv | SRem, ..)
            | Node::Tri(..) => (self.sums, self.products) = (true, true),
            Node::Bin(Xor, ..) if width > Width::BOOL => (self.bits, self.xors) = (true, true),
            Node::Bin(And | Or | Xor, ..) => self.bits |= width > Width::BOOL,
            Node::Un(UnOp::Not, _) => self.sums |= width > Width::BOOL,
            Node::Bin(Shl | LShr | AShr | RotateLeft, ..)
            | Node::Un(UnOp::SwapBytes | UnOp::Popcount, _)
            | Node::Extract { .. }
            | Node::Concat(..)
            | Node::Lookup { .. } => self.bits = true,
            Node::Un(UnOp::LeadingZeros | UnOp::TrailingZeros, _) => {}
            Node::Un(..) => self.floats = true,
            _ => {}
        }
    }
}

pub struct Step {
    pub term: Term,
    pub node: Node,
    pub width: Width,
    pub kind: Kind,
    pub allowed: Option<Ranges>,
}

pub enum Kind {
    Constant(u64),
    /// The input of that index, which is wider than a byte.
    Word(usize),
    /// A function of the byte input of that index.
    Table(usize, Rc<ByteTable>),
    /// The step's node, on the steps of these indexes. Unused places repeat the first.
    Operation([usize; 3]),
}

pub struct Input {
    pub var: Var,
    pub width: Width,
    /// Its value in the path's model, which need not be allowed any more.
    pub hint: u64,
    pub domain: Domain,
}

pub enum Domain {
    /// The allowed values, and the steps that are tables of this input.
    Byte(ByteSet, Vec<usize>),
    /// The step that reads it.
    Word(usize),
}

/// What a procedure found out. Values are in the order of [`Problem::inputs`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Sat(Vec<u64>),
    Unsat,
}

/// Which terms of one byte become tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tables {
    All,
    /// Only variables and simple tests, since the back end does better with arithmetic than with its table.
    Simple,
    /// Only variables.
    None,
}

/// The step of each term, kept between compilations so that it need not be cleared.
#[derive(Default)]
pub struct Compiler {
    places: Vec<u32>,
}

impl Compiler {
    /// Compiles the slice, and the `extra` terms, whose variables must be in it.
    pub fn compile(
        &mut self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        path: &Path,
        slice: &Slice,
        extra: Option<Term>,
        tables: Tables,
    ) -> Problem {
        self.compile_unless(terms, byte_tables, (path, slice), extra, tables, &|_| false)
            .expect("nothing stops it")
    }

    /// The same, but a long problem is given up once `must_stop`, which is told the bytes so far.
    pub fn compile_unless(
        &mut self,
        terms: &Terms,
        byte_tables: &mut ByteTables,
        (path, slice): (&Path, &Slice),
        extra: Option<Term>,
        tables: Tables,
        must_stop: &dyn Fn(usize) -> bool,
    ) -> Option<Problem> {
        self.places.resize(terms.id_limit(), 0);
        let mut problem = Problem {
            steps: Vec::with_capacity(32),
            inputs: Vec::new(),
            demands: Vec::new(),
            traits: Traits::default(),
            deadline: None,
        };
        for (index, &var) in slice.vars.iter().enumerate() {
            let term = terms.var_term(var);
            let domain = if is_byte(terms, var) {
                Domain::Byte(path.byte_set(terms, var), Vec::new())
            } else {
                let step = self.push(terms, &mut problem, term, Kind::Word(index));
                problem.steps[step].allowed = path.recorded(terms, term).cloned();
                Domain::Word(step)
            };
            problem.inputs.push(Input {
                var,
                width: terms.width(term),
                hint: path.model.get(var),
                domain,
            });
        }

        let mut stack: Vec<Term> =
            extra.into_iter().chain(slice.relations.iter().rev().map(|r| r.term)).collect();
        let (mut visits, mut table_bytes) = (0, 0);
        while let Some(&term) = stack.last() {
            // A step is visited about four times.
            visits += 1;
            if is_checkpoint(visits / 4)
                && must_stop(table_bytes + problem.steps.len() * STEP_BYTES)
            {
                return None;
            }
            if self.place(&problem, term).is_some() {
                stack.pop();
            } else if let Some(value) = terms.as_const(term) {
                self.push(terms, &mut problem, term, Kind::Constant(value));
            } else if let Some((var, table)) = table(terms, byte_tables, term, tables) {
                table_bytes += table.size();
                let input = slice.vars.partition_point(|&other| other < var);
                let step = self.push(terms, &mut problem, term, Kind::Table(input, table));
                if let Domain::Byte(_, readers) = &mut problem.inputs[input].domain {
                    readers.push(step);
                }
            } else {
                let waiting = stack.len();
                let mut operands = [0; 3];
                for (position, child) in terms.children(term).enumerate() {
                    match self.place(&problem, child) {
                        Some(step) if position == 0 => operands = [step; 3],
                        Some(step) => operands[position] = step,
                        None => stack.push(child),
                    }
                }
                stack[waiting..].reverse();
                if stack.len() == waiting {
                    problem.traits.note(terms.node(term), terms.width(term));
                    self.push(terms, &mut problem, term, Kind::Operation(operands));
                }
            }
        }

        for relation in &slice.relations {
            let step = self.places[relation.term.index()] as usize;
            problem.steps[step].allowed = Some(relation.values.clone());
            problem.demands.push(step);
        }
        Some(problem)
    }

    /// The step of `term` in the problem that was compiled last.
    pub fn place(&self, problem: &Problem, term: Term) -> Option<usize> {
        let step = self.places[term.index()] as usize;
        (problem.steps.get(step)?.term == term).then_some(step)
    }

    fn push(&mut self, terms: &Terms, problem: &mut Problem, term: Term, kind: Kind) -> usize {
        let step = problem.steps.len();
        self.places[term.index()] = step as u32;
        problem.steps.push(Step {
            term,
            node: terms.node(term),
            width: terms.width(term),
            kind,
            allowed: None,
        });
        step
    }
}

fn table(
    terms: &Terms,
    byte_tables: &mut ByteTables,
    term: Term,
    tables: Tables,
) -> Option<(Var, Rc<ByteTable>)> {
    let var = byte_support(terms, term)?;
    let table = byte_tables.get(terms, term);
    let wanted = tables == Tables::All
        || terms.as_var(term).is_some()
        || tables == Tables::Simple
            && terms.width(term) == Width::BOOL
            && table.truth.runs().nth(MAX_SIMPLE_RUNS).is_none();
    wanted.then_some((var, table))
}

impl Step {
    /// Which of `operands` holds `child`.
    #[inline]
    fn operand(&self, operands: [usize; 3], child: Term) -> usize {
        match self.node {
            Node::Bin(_, a, _) | Node::Concat(a, _) => operands[usize::from(a != child)],
            Node::Tri(_, a, b, _) | Node::Ite(a, b, _) if a != child => {
                operands[1 + usize::from(b != child)]
            }
            _ => operands[0],
        }
    }

    /// The facts of an operation, from those of the steps before it.
    #[inline]
    pub fn transfer(&self, terms: &Terms, operands: [usize; 3], facts: &[Facts]) -> Facts {
        Facts::of(terms, self.node, self.width, |child| facts[self.operand(operands, child)])
    }

    /// Whether the second operand is a count of bits.
    pub fn is_shift(&self) -> bool {
        matches!(
            self.node,
            Node::Bin(BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::RotateLeft, ..)
        )
    }

    /// Clears `alive` for the values that are not allowed. `facts` are within what is.
    pub fn filter(&self, facts: &Facts, values: &[u64], alive: &mut [bool]) {
        for (alive, &value) in alive.iter_mut().zip(values) {
            *alive &= value.wrapping_sub(facts.min) <= facts.max - facts.min;
        }
        let runs = self.allowed.iter().flat_map(|allowed| allowed.runs().windows(2));
        for (before, after) in runs.map(|pair| (pair[0].1, pair[1].0)) {
            for (alive, &value) in alive.iter_mut().zip(values) {
                *alive &= value.wrapping_sub(before + 1) >= after - before - 1;
            }
        }
    }

    #[inline]
    pub fn allows(&self, value: u64) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value))
    }
}

impl Problem {
    pub fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Works out every step.
    pub fn evaluate(&self, terms: &Terms, inputs: &[u64], values: &mut Vec<u64>) {
        values.clear();
        for step in &self.steps {
            let value = match step.kind {
                Kind::Constant(value) => value,
                Kind::Word(input) => inputs[input],
                Kind::Table(input, ref table) => table.at(inputs[input] as u8),
                Kind::Operation(operands) => terms
                    .apply(step.node, step.width, |child| values[step.operand(operands, child)]),
            };
            values.push(value);
        }
    }

    /// Whether a table has more than one value on `set`.
    pub fn varies(&self, step: usize, set: ByteSet) -> bool {
        let Kind::Table(_, table) = &self.steps[step].kind else { return false };
        let mut values = set.iter().map(|byte| table.at(byte));
        values.next().is_some_and(|first| values.any(|value| value != first))
    }

    /// False for a solution that is not one. A refutation cannot be checked this way, and passes.
    pub fn confirms(&self, terms: &Terms, verdict: &Verdict) -> bool {
        match verdict {
            Verdict::Sat(inputs) => self.accepts(terms, inputs, &mut Vec::new()),
            Verdict::Unsat => true,
        }
    }

    /// Whether `inputs` solve the problem. `values` is left holding every step's value.
    pub fn accepts(&self, terms: &Terms, inputs: &[u64], values: &mut Vec<u64>) -> bool {
        self.evaluate(terms, inputs, values);
        self.demands.iter().all(|&step| self.steps[step].allows(values[step]))
            && self.inputs.iter().zip(inputs).all(|(input, &value)| match input.domain {
                Domain::Byte(set, _) => u8::try_from(value).is_ok_and(|byte| set.contains(byte)),
                Domain::Word(step) => value <= input.width.mask() && self.steps[step].allows(value),
            })
    }
}

/// One line for each step, as an aid to reading a dumped query.
impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            let name = |step: usize| match self.steps[step].kind {
                Kind::Constant(value @ ..1_000_000) => format!(" {value}"),
                Kind::Constant(value) => format!(" {value:#x}"),
                _ => format!(" s{step}"),
            };
            let what = match (&step.kind, step.node) {
                (Kind::Constant(_), _) => continue,
                (_, Node::Var(var)) => format!("v{}", var.index()),
                (&(Kind::Word(input) | Kind::Table(input, _)), _) => {
                    format!("a table of v{}", self.inputs[input].var.index())
                }
                (Kind::Operation(operands), node) => {
                    let head = match node {
                        Node::Un(op, _) => format!("{op:?}"),
                        Node::Bin(op, ..) => format!("{op:?}"),
                        Node::Tri(op, ..) => format!("{op:?}"),
                        Node::Extract { low, .. } => format!("Extract@{low}"),
                        _ => format!("{node:?}")
                            .chars()
                            .take_while(char::is_ascii_alphabetic)
                            .collect(),
                    };
                    operands
                        .iter()
                        .zip(node.children())
                        .fold(head, |all, (&each, _)| all + &name(each))
                }
            };
            write!(f, "; s{index}:{} = {what}", step.width.bits())?;
            match &step.allowed {
                Some(allowed) => writeln!(f, " in {:?}", allowed.runs())?,
                None => writeln!(f)?,
            }
        }
        Ok(())
    }
}
