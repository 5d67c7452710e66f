//! The value of a term for each value of the one byte variable that it mentions.

use super::sets::ByteSet;
use crate::expr::{BinOp, Facts, Model, Node, Support, Term, Terms, UnOp, Var, Width};
use crate::tuning::MAX_BYTE_TABLES;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The variable of `term`, if it has just one and that is at most a byte wide.
#[inline]
pub fn byte_support(terms: &Terms, term: Term) -> Option<Var> {
    match terms.support(term) {
        Support::One(var) if is_byte(terms, var) => Some(var),
        _ => None,
    }
}

#[inline]
pub fn is_byte(terms: &Terms, var: Var) -> bool {
    terms.width(terms.var_term(var)) <= Width::W8
}

/// A term's 256 values.
pub struct ByteTable {
    /// The inputs for which the term is not zero.
    pub truth: ByteSet,
    values: Values,
}

enum Values {
    Narrow(Box<[u8; 256]>),
    Wide(Box<[u64; 256]>),
}

impl ByteTable {
    fn new(values: &[u64; 256], width: Width) -> Self {
        let mut truth = ByteSet::EMPTY;
        for (word, values) in truth.0.iter_mut().zip(values.chunks_exact(64)) {
            *word = values.iter().rev().fold(0, |word, &value| word << 1 | u64::from(value != 0));
        }
        let values = if width <= Width::W8 {
            Values::Narrow(Box::new(values.map(|value| value as u8)))
        } else {
            Values::Wide(Box::new(*values))
        };
        Self { truth, values }
    }

    #[inline]
    pub fn at(&self, input: u8) -> u64 {
        match &self.values {
            Values::Narrow(values) => values[usize::from(input)].into(),
            Values::Wide(values) => values[usize::from(input)],
        }
    }

    /// The bytes that the values take.
    pub fn size(&self) -> usize {
        match &self.values {
            Values::Narrow(values) => size_of_val(&**values),
            Values::Wide(values) => size_of_val(&**values),
        }
    }

    fn spread(&self, out: &mut [u64; 256]) {
        match &self.values {
            Values::Narrow(values) => *out = values.map(u64::from),
            Values::Wide(values) => *out = **values,
        }
    }

    /// The sharpest facts about the term when its variable is in `inputs`, which is not empty.
    pub fn facts(&self, inputs: ByteSet, width: Width) -> Facts {
        if width == Width::BOOL {
            return match (inputs.meets(self.truth), inputs.meets(!self.truth)) {
                (true, true) => Facts::unknown(width),
                (value, _) => Facts::constant(width, value.into()),
            };
        }
        let mut each = inputs.iter().map(|input| Facts::constant(width, self.at(input)));
        each.next().map_or(Facts::unknown(width), |first| each.fold(first, Facts::join))
    }
}

/// The tables that have been worked out so far.
#[derive(Default)]
pub struct ByteTables(FxHashMap<Term, Rc<ByteTable>>);

impl ByteTables {
    /// The table of a term for which [`byte_support`] gives a variable.
    #[inline]
    pub fn get(&mut self, terms: &Terms, term: Term) -> Rc<ByteTable> {
        if let Some(table) = self.0.get(&term) {
            return table.clone();
        }
        if self.0.len() > MAX_BYTE_TABLES {
            self.0.clear();
        }
        let table = self.bottom_up(terms, term).unwrap_or_else(|| one_by_one(terms, term));
        self.0.insert(term, table.clone());
        table
    }

    /// Gives up on a term with too many parts to keep a table for each.
    fn bottom_up(&mut self, terms: &Terms, root: Term) -> Option<Rc<ByteTable>> {
        let mut operands = [[0; 256]; 3];
        let mut out = [0; 256];
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            let (node, width) = (terms.node(term), terms.width(term));
            let missing =
                |child: &Term| terms.as_const(*child).is_none() && !self.0.contains_key(child);
            if let Some(child) = node.children().find(missing) {
                stack.push(child);
                continue;
            }
            if self.0.len() > 2 * MAX_BYTE_TABLES {
                return None;
            }
            for (child, column) in node.children().zip(&mut operands) {
                match terms.as_const(child) {
                    Some(value) => column.fill(value),
                    None => self.0[&child].spread(column),
                }
            }
            match node {
                Node::Var(_) => out = std::array::from_fn(|input| input as u64 & width.mask()),
                _ => {
                    apply_columns(terms, node, width, operands.each_ref().map(|c| &c[..]), &mut out)
                }
            }
            self.0.insert(term, Rc::new(ByteTable::new(&out, width)));
            stack.pop();
        }
        self.0.get(&root).cloned()
    }
}

fn one_by_one(terms: &Terms, term: Term) -> Rc<ByteTable> {
    let mut model = Model::default();
    let values = std::array::from_fn(|input| {
        if let Support::One(var) = terms.support(term) {
            model.set(var, input as u64);
        }
        terms.eval(term, &model)
    });
    Rc::new(ByteTable::new(&values, terms.width(term)))
}

/// Evaluates `node` on many rows of operands. The operation is chosen once, so the loops vectorize.
#[inline(always)]
pub fn apply_columns(
    terms: &Terms,
    node: Node,
    width: Width,
    operands: [&[u64]; 3],
    out: &mut [u64],
) {
    let [a, b, c] = operands;
    let rows = out.iter_mut().zip(a.iter().zip(b).zip(c));
    macro_rules! each {
        (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
            for (out, ((&$a, &$b), &$c)) in rows {
                *out = $value;
            }
        };
    }
    let from = node.children().next().map_or(width, |first| terms.width(first));
    let mask = width.mask();
    match node {
        Node::Const(value) => each!(|_, _, _| value),
        Node::Var(_) => {}
        Node::Un(UnOp::Not, _) => each!(|a, _, _| a ^ mask),
        Node::Un(UnOp::Neg, _) => each!(|a, _, _| a.wrapping_neg() & mask),
        Node::Un(op, _) => each!(|a, _, _| op.eval(from, a)),
        Node::Bin(BinOp::Add, ..) => each!(|a, b, _| a.wrapping_add(b) & mask),
        Node::Bin(BinOp::Sub, ..) => each!(|a, b, _| a.wrapping_sub(b) & mask),
        Node::Bin(BinOp::Mul, ..) => each!(|a, b, _| a.wrapping_mul(b) & mask),
        Node::Bin(BinOp::And, ..) => each!(|a, b, _| a & b),
        Node::Bin(BinOp::Or, ..) => each!(|a, b, _| a | b),
        Node::Bin(BinOp::Xor, ..) => each!(|a, b, _| a ^ b),
        Node::Bin(BinOp::Eq, ..) => each!(|a, b, _| u64::from(a == b)),
        Node::Bin(BinOp::Ult, ..) => each!(|a, b, _| u64::from(a < b)),
        Node::Bin(BinOp::Slt, ..) => each!(|a, b, _| u64::from(from.signed(a) < from.signed(b))),
        Node::Bin(BinOp::LShr, ..) => each!(|a, b, _| BinOp::LShr.eval(from, a, b)),
        Node::Bin(BinOp::AShr, ..) => each!(|a, b, _| BinOp::AShr.eval(from, a, b)),
        Node::Bin(BinOp::SDiv, ..) => each!(|a, b, _| BinOp::SDiv.eval(from, a, b)),
        Node::Bin(BinOp::SRem, ..) => each!(|a, b, _| BinOp::SRem.eval(from, a, b)),
        Node::Bin(BinOp::Shl, ..) => each!(|a, b, _| BinOp::Shl.eval(from, a, b)),
        Node::Bin(BinOp::UDiv, ..) => each!(|a, b, _| BinOp::UDiv.eval(from, a, b)),
        Node::Bin(BinOp::URem, ..) => each!(|a, b, _| BinOp::URem.eval(from, a, b)),
        Node::Bin(op, ..) => each!(|a, b, _| op.eval(from, a, b)),
        Node::Tri(op, ..) => each!(|a, b, c| op.eval(width, a, b, c)),
        Node::Extract { low, .. } => each!(|a, _, _| a.wrapping_shr(low) & mask),
        Node::Concat(..) => {
            let shift = width.bits() - from.bits();
            each!(|a, b, _| a.wrapping_shl(shift) | b);
        }
        Node::ZeroExtend(_) => each!(|a, _, _| a),
        Node::SignExtend(_) => each!(|a, _, _| from.signed(a) as u64 & mask),
        Node::Ite(..) => each!(|a, b, c| if a != 0 { b } else { c }),
        Node::Lookup { table, .. } => {
            let values = terms.table(table);
            each!(|a, _, _| values[(a as usize).min(values.len() - 1)]);
        }
    }
}
