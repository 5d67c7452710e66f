//! Sharing, collection, deep terms, and the corners of concrete evaluation.

use crate::expr::BinOp::{self, *};
use crate::expr::{Memo, Model, Support, Term, Terms, TriOp, UnOp, Width};

const W64: Width = Width::W64;

fn mix(terms: &mut Terms, x: Term, y: Term, rounds: u64) -> Term {
    (0..rounds).fold(x, |state, _| {
        let product = terms.bin(Mul, state, y);
        terms.bin(Xor, product, state)
    })
}

#[test]
fn deep_terms_need_no_deep_stack() {
    let (mut terms, mut model) = (Terms::new(), Model::default());
    let (x, y) = (terms.new_var(W64), terms.new_var(W64));
    let deep = mix(&mut terms, x, y, 100_000);
    let vars = terms.vars(deep);
    assert_eq!(vars.iter().map(|&var| terms.var_term(var)).collect::<Vec<_>>(), [x, y]);

    let expected = (0..100_000).fold(3u64, |state, _| state.wrapping_mul(6) ^ state);
    model.set(vars[0], 3);
    assert_eq!(terms.eval(deep, &model), 3);
    model.set(vars[1], 6);
    assert_eq!(terms.eval(deep, &model), expected);
    let bound = terms.rewrite(deep, &mut Memo::default(), &mut |terms, term| {
        terms.as_var(term).map(|var| terms.constant(W64, model.get(var)))
    });
    assert_eq!(terms.as_const(bound), Some(expected));
}

#[test]
fn collection_keeps_roots_and_reuses_the_rest() {
    let (mut terms, mut model) = (Terms::new(), Model::default());
    let (x, y) = (terms.new_var(W64), terms.new_var(W64));
    model.set(terms.as_var(x).unwrap(), 2);
    let mut kept = Vec::new();
    for round in 0..50 {
        let entry = terms.lookup(&[9, 1, round + 20, 4], W64, x);
        let garbage = mix(&mut terms, entry, y, 1000);
        assert_eq!(terms.eval(garbage, &model), round + 20);
        kept.push(terms.lookup(&[7, 1, round + 100, 3], W64, x));
        terms.collect(kept.iter().copied());
    }
    assert!(
        terms.id_limit() < 2200 && terms.count() < 60,
        "{} ids, {} terms",
        terms.id_limit(),
        terms.count()
    );
    for (round, term) in (0..).zip(kept) {
        assert_eq!(terms.eval(term, &model), round + 100);
        assert_eq!(terms.lookup(&[7, 1, round + 100, 3], W64, x), term);
        assert_eq!(terms.support(term), Support::One(terms.as_var(x).unwrap()));
    }
}

#[test]
fn nans_are_those_of_sse() {
    let (one, signalling, infinity) =
        (1f64.to_bits(), 0x7ff0_0000_0000_0001, f64::INFINITY.to_bits());
    assert_eq!(FAdd.eval(W64, one, signalling), 0x7ff8_0000_0000_0001);
    assert_eq!(FMul.eval(W64, 0xfff8_0000_0000_0002, signalling), 0xfff8_0000_0000_0002);
    assert_eq!(FSub.eval(W64, infinity, infinity), 0xfff8 << 48);
    assert_eq!(UnOp::FSqrt.eval(Width::W32, (-1f32).to_bits().into()), 0xffc0_0000);
    assert_eq!(UnOp::FConvert(W64).eval(Width::W32, 0xff80_0001), 0xfff8_0000_2000_0000);
    assert_eq!(UnOp::FloatToInt(Width::W32).eval(W64, 3e9f64.to_bits()), 0x8000_0000);
    assert_eq!(TriOp::FMulAdd.eval(W64, 0, infinity, signalling), 0x7ff8_0000_0000_0001);
}

#[test]
fn division_by_zero_is_that_of_smt_lib() {
    let by_zero = |op: BinOp| [5, 0xfb].map(|a| op.eval(Width::W8, a, 0));
    assert_eq!(
        [UDiv, URem, SDiv, SRem].map(by_zero),
        [[0xff, 0xff], [5, 0xfb], [0xff, 1], [5, 0xfb]]
    );
}
