//! The one form that every constraint takes: a subject, and the values that it may have.

use super::byte_table::{ByteTables, byte_support};
use super::sets::{ByteSet, Ranges};
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Var, Width, infinity};
use crate::tuning::{MAX_COMPARED_RUNS, MAX_INVERTED_RUNS, MAX_INVERTED_TABLE, MAX_TOTAL_HEIGHT};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restriction {
    /// A variable of at most eight bits.
    Byte(Var, ByteSet),
    /// A wider variable, or a term that mentions one or several variables.
    Term(Term, Ranges),
}

pub type Restrictions = SmallVec<[Restriction; 2]>;

impl Restriction {
    /// The restriction as a truth value.
    pub fn to_term(&self, terms: &mut Terms) -> Term {
        match self {
            Self::Term(term, values) => member(terms, *term, values),
            Self::Byte(var, set) => {
                let var = terms.var_term(*var);
                if set.runs().nth(MAX_COMPARED_RUNS).is_none() {
                    return member(terms, var, &Ranges::from(*set));
                }
                let inputs = 0..=terms.width(var).mask() as u8;
                let table: Vec<u64> = inputs.map(|input| set.contains(input).into()).collect();
                terms.lookup(&table, Width::BOOL, var)
            }
        }
    }
}

impl From<ByteSet> for Ranges {
    fn from(set: ByteSet) -> Self {
        Self::collect(set.runs().map(|(low, high)| (low.into(), high.into())))
    }
}

/// Whether `term` is one of `values`.
pub fn member(terms: &mut Terms, term: Term, values: &Ranges) -> Term {
    let (width, facts) = (terms.width(term), terms.facts(term));
    if let (Width::BOOL, Some(value)) = (width, values.single()) {
        return if value == 1 { term } else { terms.not(term) };
    }
    let possible = Ranges::between(facts.min, facts.max);
    let inside = values.intersect(&possible);
    let outside = values.complement(width).intersect(&possible);
    let cost = |values: &Ranges| (values.runs().len(), values.single().is_none());
    let negate = cost(&outside) < cost(&inside);
    let mut any = terms.truth(false);
    for &(low, high) in if negate { outside.runs() } else { inside.runs() } {
        let [first, last, span] = [low, high, high - low].map(|value| terms.constant(width, value));
        let within = if low == high {
            terms.bin(BinOp::Eq, term, first)
        } else if low == facts.min {
            terms.bin(BinOp::Ule, term, last)
        } else if high == facts.max {
            terms.bin(BinOp::Ule, first, term)
        } else {
            let offset = terms.bin(BinOp::Sub, term, first);
            terms.bin(BinOp::Ule, offset, span)
        };
        any = terms.or(any, within);
    }
    if negate { terms.not(any) } else { any }
}

/// Restrictions that all hold exactly when `term` is one of `values`.
pub fn restrictions(
    terms: &Terms,
    byte_tables: &mut ByteTables,
    term: Term,
    values: Ranges,
) -> Restrictions {
    let mut found = Restrictions::new();
    let mut pending: SmallVec<[(Term, Ranges); 4]> = SmallVec::new();
    // Shared parts would otherwise be split once for each way of reaching them.
    let mut seen = FxHashSet::default();
    let (whole, mut height) = ((term, &values), 0);
    pending.push((term, values.clone()));
    while let Some((term, values)) = pending.pop() {
        if let Some(var) = byte_support(terms, term) {
            let table = byte_tables.get(terms, term);
            let set = match (terms.width(term), values.single()) {
                (Width::BOOL, Some(1)) => table.truth,
                (_, Some(0)) => !table.truth,
                _ => (!ByteSet::EMPTY).filter(|input| values.contains(table.at(input))),
            };
            found.push(Restriction::Byte(var, set));
        } else if let Some(inner) = peel(terms, term, &values) {
            pending.push(inner);
        } else if let Some(parts) = split(terms, term, &values) {
            let fresh = parts.into_iter().filter(|&part| seen.insert(part));
            pending.extend(fresh.map(|(part, value)| (part, Ranges::only(value))));
        } else {
            height += u64::from(terms.height(term));
            if height > MAX_TOTAL_HEIGHT && !found.is_empty() {
                return smallvec![Restriction::Term(whole.0, whole.1.clone())];
            }
            found.extend(compared_floats(terms, term, &values));
            found.push(Restriction::Term(term, values));
        }
    }
    found
}

/// The floats of this width that are not NaNs.
pub fn numbers(width: Width) -> Ranges {
    let (sign, infinity) = (width.mask() / 2 + 1, infinity(width));
    Ranges::collect([(0, infinity), (sign, sign + infinity)])
}

/// A comparison that holds has no NaN on either side. Saying so of a variable settles a later test of it.
fn compared_floats(terms: &Terms, term: Term, values: &Ranges) -> Restrictions {
    let (Node::Bin(BinOp::FEq | BinOp::FLt | BinOp::FLe, a, b), Some(1)) =
        (terms.node(term), values.single())
    else {
        return Restrictions::new();
    };
    let variables = [a, b].into_iter().filter(|&it| terms.as_var(it).is_some());
    variables.map(|it| Restriction::Term(it, numbers(terms.width(it)))).collect()
}

/// Two parts that must each have one value.
fn split(terms: &Terms, term: Term, values: &Ranges) -> Option<[(Term, u64); 2]> {
    let value = values.single()?;
    match terms.node(term) {
        Node::Bin(BinOp::And, a, b) if value == terms.width(term).mask() => {
            Some([(a, value), (b, value)])
        }
        Node::Bin(BinOp::Or, a, b) if value == 0 => Some([(a, 0), (b, 0)]),
        Node::Concat(high, low) => {
            let width = terms.width(low);
            Some([(high, value >> width.bits()), (low, value & width.mask())])
        }
        _ => None,
    }
}

/// The same restriction, stated about an operand.
fn peel(terms: &Terms, term: Term, values: &Ranges) -> Option<(Term, Ranges)> {
    let width = terms.width(term);
    Some(match terms.node(term) {
        Node::Un(UnOp::Not, a) => (a, values.inverted(width)),
        Node::Un(UnOp::Neg, a) => (a, values.inverted(width).shifted(1, width)),
        Node::ZeroExtend(a) => (a, values.intersect(&Ranges::between(0, terms.width(a).mask()))),
        Node::SignExtend(a) => {
            let narrow = terms.width(a);
            let half = narrow.mask() / 2 + 1;
            let biased = values.shifted(half, width).intersect(&Ranges::between(0, narrow.mask()));
            (a, biased.shifted(half, narrow))
        }
        Node::Bin(op @ (BinOp::Eq | BinOp::Ult | BinOp::Slt), a, b) => {
            let (subject, holds) = comparison(terms, op, a, b)?;
            match values.single()? {
                0 => (subject, holds.complement(terms.width(subject))),
                _ => (subject, holds),
            }
        }
        Node::Bin(op @ (BinOp::FEq | BinOp::FLt | BinOp::FLe | BinOp::FUnordered), a, b) => {
            let (subject, holds) = float_comparison(terms, op, a, b)?;
            match values.single()? {
                0 => (subject, holds.complement(terms.width(subject))),
                _ => (subject, holds),
            }
        }
        // These are a float's size and its negation.
        Node::Extract { of, low: 0 }
            if width.bits() >= 31 && terms.width(of).bits() == width.bits() + 1 =>
        {
            (of, values.union(&values.shifted(width.mask() + 1, terms.width(of))))
        }
        Node::Bin(BinOp::Xor, a, flip) if terms.as_const(flip) == Some(width.mask() / 2 + 1) => {
            (a, values.shifted(width.mask() / 2 + 1, width))
        }
        Node::Bin(op, a, b) => match (op, terms.as_const(a), terms.as_const(b)) {
            (BinOp::Add, _, Some(offset)) => (a, values.shifted(offset.wrapping_neg(), width)),
            (BinOp::Sub, _, Some(offset)) => (a, values.shifted(offset, width)),
            (BinOp::Sub, Some(from), _) => {
                (b, values.inverted(width).shifted(from.wrapping_add(1), width))
            }
            (BinOp::Xor, _, Some(flip)) => (a, Ranges::only(values.single()? ^ flip)),
            (BinOp::LShr, _, Some(count)) if count < width.bits().into() => {
                (a, scaled(values, count as u32, width))
            }
            _ => return None,
        },
        Node::Lookup { table, index } if terms.table(table).len() <= MAX_INVERTED_TABLE => {
            let (table, most) = (terms.table(table), terms.width(index).mask());
            let last = table.len() as u64 - 1;
            let fitting = (0..=last.min(most)).filter(|&at| values.contains(table[at as usize]));
            let indexes =
                Ranges::collect(fitting.map(|at| (at, if at == last { most } else { at })));
            (indexes.runs().len() <= MAX_INVERTED_RUNS).then_some((index, indexes))?
        }
        Node::Extract { of, low }
            if low + width.bits() == terms.width(of).bits() && width > Width::BOOL =>
        {
            (of, scaled(values, low, terms.width(of)))
        }
        _ => return None,
    })
}

/// The values of `width` that are in `values` once shifted right by `count`.
fn scaled(values: &Ranges, count: u32, width: Width) -> Ranges {
    let fitting = values.intersect(&Ranges::between(0, width.mask() >> count));
    let filler = (1 << count) - 1;
    Ranges::collect(
        fitting.runs().iter().map(|&(low, high)| (low << count, high << count | filler)),
    )
}

/// For a comparison with a constant: the other operand, and its values that make it true.
fn comparison(terms: &Terms, op: BinOp, a: Term, b: Term) -> Option<(Term, Ranges)> {
    let width = terms.width(a);
    let least = if op == BinOp::Slt { width.mask() / 2 + 1 } else { 0 };
    let greatest = least.wrapping_sub(1) & width.mask();
    match (op, terms.as_const(a), terms.as_const(b)) {
        (BinOp::Eq, _, Some(value)) => Some((a, Ranges::only(value))),
        (BinOp::Eq, ..) => None,
        (_, _, Some(limit)) => {
            Some((a, Ranges::wrapping(limit, greatest, width).complement(width)))
        }
        (_, Some(limit), _) => Some((b, Ranges::wrapping(least, limit, width).complement(width))),
        _ => None,
    }
}

/// The same for floats, and for the test of one for being a NaN.
fn float_comparison(terms: &Terms, op: BinOp, a: Term, b: Term) -> Option<(Term, Ranges)> {
    let width = terms.width(a);
    let (sign, infinity) = (width.mask() / 2 + 1, infinity(width));
    let (subject, limit) = match (terms.as_const(a), terms.as_const(b)) {
        _ if a == b => (a, 0),
        (_, Some(limit)) => (a, limit),
        (limit, _) => (b, limit?),
    };
    let holds = |value| {
        op.eval(width, terms.as_const(a).unwrap_or(value), terms.as_const(b).unwrap_or(value)) == 1
    };
    // The answer is the same all through each of these stretches.
    let size = (limit & !sign).min(infinity);
    let mut starts = [0, size, size + 1, infinity + 1, sign];
    starts.sort_unstable();
    let stretches =
        starts.windows(2).filter(|pair| pair[0] < pair[1]).map(|pair| (pair[0], pair[1] - 1));
    let all = stretches.flat_map(|(low, high)| [(low, high), (sign | low, sign | high)]);
    Some((subject, Ranges::collect(all.filter(|&(low, _)| holds(low)))))
}
