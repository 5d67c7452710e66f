//! Spells out a test of a whole word of input bytes as tests of each byte.
//!
//! Text is searched and classified a word at a time, with masks and borrows. Each byte of such a word
//! depends only on one input byte and on a carry.

use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use crate::path::byte_table::byte_support;
use crate::tuning::MAX_BYTEWISE_DEPTH;

/// A truth value that equals `test`, if that compares such a word with a number.
pub fn spell_out(terms: &mut Terms, test: Term) -> Option<Term> {
    if let Node::Un(UnOp::Not, inner) = terms.node(test) {
        return spell_out(terms, inner).map(|spelled| terms.not(spelled));
    }
    let Node::Bin(BinOp::Eq, word, value) = terms.node(test) else { return None };
    let value = terms.as_const(value).filter(|_| terms.width(word) > Width::W8)?;
    let mut all = terms.truth(true);
    for (byte, wanted) in
        bytes(terms, word, MAX_BYTEWISE_DEPTH)?.into_iter().zip(value.to_le_bytes())
    {
        // A mask leaves few bits, and single bits of two input bytes combine as truth values.
        for bit in 0..8 {
            let own = bit_of(terms, byte, bit);
            let equal = if wanted >> bit & 1 == 1 { own } else { terms.not(own) };
            all = terms.and(all, equal);
        }
    }
    Some(all).filter(|&all| all != test)
}

/// The bytes of `word` from the lowest up, if each depends on the lower ones only by a carry.
fn bytes(terms: &mut Terms, word: Term, depth: u32) -> Option<Vec<Term>> {
    let width = terms.width(word);
    width.bits().is_multiple_of(8).then_some(())?;
    if terms.as_const(word).is_some() || byte_support(terms, word).is_some() {
        let each = (0..width.bits()).step_by(8).map(|low| terms.extract(word, low, Width::W8));
        return Some(each.collect());
    }
    let inner = depth.checked_sub(1)?;
    match terms.node(word) {
        Node::Concat(high, low) => {
            Some([bytes(terms, low, depth)?, bytes(terms, high, depth)?].concat())
        }
        Node::ZeroExtend(low) => {
            let mut all = bytes(terms, low, depth)?;
            all.resize(width.bytes(), terms.constant(Width::W8, 0));
            Some(all)
        }
        Node::Un(UnOp::Not, a) => {
            Some(bytes(terms, a, inner)?.into_iter().map(|it| terms.un(UnOp::Not, it)).collect())
        }
        Node::Bin(op @ (BinOp::And | BinOp::Or | BinOp::Xor), a, b) => {
            let pairs = bytes(terms, a, inner)?.into_iter().zip(bytes(terms, b, inner)?);
            Some(pairs.map(|(a, b)| terms.bin(op, a, b)).collect())
        }
        Node::Bin(op @ (BinOp::Add | BinOp::Sub), a, b) => {
            let pairs = bytes(terms, a, inner)?.into_iter().zip(bytes(terms, b, inner)?);
            let mut carry = terms.truth(false);
            pairs.map(|(a, b)| add(terms, op, [a, b], &mut carry)).collect()
        }
        _ => None,
    }
}

/// One bit of what [`bytes`] gave.
fn bit_of(terms: &mut Terms, byte: Term, bit: u32) -> Term {
    let facts = terms.facts(byte);
    let is_simple =
        (facts.zeros | facts.ones) >> bit & 1 == 1 || byte_support(terms, byte).is_some();
    match terms.node(byte) {
        Node::Bin(op @ (BinOp::And | BinOp::Or | BinOp::Xor), a, b) if !is_simple => {
            let [a, b] = [a, b].map(|part| bit_of(terms, part, bit));
            terms.bin(op, a, b)
        }
        _ => terms.extract(byte, bit, Width::BOOL),
    }
}

/// One byte of a sum or difference with a constant.
fn add(terms: &mut Terms, op: BinOp, [a, b]: [Term; 2], carry: &mut Term) -> Option<Term> {
    terms.as_const(a).or(terms.as_const(b))?;
    let [a, b] = [a, b].map(|byte| terms.zero_extend(byte, Width::W16));
    let without = terms.bin(op, a, b);
    let with = terms.bin_const(op, without, 1);
    let [byte, next] = [(0, Width::W8), (8, Width::BOOL)].map(|(low, width)| {
        let [with, without] = [with, without].map(|sum| terms.extract(sum, low, width));
        terms.ite(*carry, with, without)
    });
    *carry = next;
    Some(byte)
}
