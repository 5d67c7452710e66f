//! What compiled code turns into. Each side is also checked against plain evaluation.

use super::lab::Lab;
use crate::expr::BinOp::*;
use crate::expr::{UnOp, Width};

#[test]
fn a_value_stored_bytewise_loads_as_the_same_term() {
    let lab = Lab::new(1);
    let (x, y, byte, c) = (lab.var(64), lab.var(64), lab.var(8), lab.var(1));
    let values = [
        x,
        x.bin(Add, y),
        x.bin(And, y),
        x.with(LShr, 3),
        x.with(AShr, 20),
        x.with(Shl, 3),
        x.with(RotateLeft, 13),
        x.with(UDiv, 1000),
        byte.resize(64),
        byte.sign_extend(64),
        byte.resize(32).with(Mul, 1000).resize(64),
        c.ite(x, y),
        c.ite(x.of(3), x.of(0x1234_5678_9abc_def0)),
    ];
    for value in values {
        assert_eq!(value.reloaded(false), value);
        assert_eq!(value.reloaded(true), value);
    }
}

#[test]
fn a_condition_survives_a_partial_register() {
    let lab = Lab::new(2);
    let less = lab.var(32).bin(Slt, lab.var(32));
    let rax = lab.var(64).extract(8, 56).concat(less.resize(8));
    let al = rax.resize(8).with(And, 1);
    assert_eq!(al.bin(And, al).with(Ne, 0), less);
    assert_eq!(al.with(Xor, 0xff).with(And, 1).with(Eq, 0), less);
    assert_eq!(rax.resize(32).with(And, 1).resize(64).with(Eq, 0), less.not());
    assert_eq!(rax.with(Xor, 1).resize(8).with(Eq, 1), less.not());
}

#[test]
fn a_three_way_comparison_gives_back_its_relations() {
    let lab = Lab::new(3);
    let (x, y) = (lab.var(32), lab.var(32));
    for order in [Ult, Slt] {
        let ordering = y.bin(order, x).resize(8).bin(Sub, x.bin(order, y).resize(8));
        assert_eq!(ordering.with(Eq, 0xff), x.bin(order, y));
        assert_eq!(ordering.sign_extend(64).with(Eq, 0), x.bin(Eq, y));
        assert_eq!(ordering.with(Sle, 0), y.bin(order, x).not());
    }
}

#[test]
fn the_guards_of_merged_paths_collapse() {
    let lab = Lab::new(4);
    let (c, a, byte) = (lab.var(1), lab.var(1), lab.var(8));
    for c in [c, c.not()] {
        assert_eq!(c.bin(And, a).bin(Or, c.bin(And, a.not())), c);
        assert_eq!(c.bin(Or, c.not().bin(And, a)), c.bin(Or, a));
    }
    let digit = byte.with(Ult, 48).not().bin(And, byte.with(Ule, 57));
    assert_eq!(byte.resize(32).with(Sub, 48).with(Ult, 10), digit);
}

#[test]
fn a_merged_counter_grows_by_a_few_terms_a_step() {
    let lab = Lab::new(5);
    let mut count = lab.var(64).of(0);
    for _ in 0..100 {
        let c = lab.var(1);
        let next = c.ite(count.with(Add, 1), count);
        assert_eq!(next, count.bin(Add, c.ite(count.of(1), count.of(0))));
        count = next;
    }
    assert_eq!(count.with(Ule, 100), lab.var(1).of(1));
}

#[test]
fn reciprocals_are_divisions() {
    let lab = Lab::new(6);
    let (x, n) = (lab.var(64), lab.var(32));
    let tenth = x.with(MulHighU, 0xcccc_cccc_cccc_cccd).with(LShr, 3);
    assert_eq!(tenth, x.with(UDiv, 10));
    let twice = tenth.bin(Add, tenth);
    assert_eq!(x.bin(Sub, twice.bin(Add, twice.with(Shl, 2))), x.with(URem, 10));
    assert_eq!(
        x.with(LShr, 2).with(MulHighU, 0x28f5_c28f_5c28_f5c3).with(LShr, 2),
        x.with(UDiv, 100)
    );
    let high = x.with(MulHighU, 0x2492_4924_9249_2493);
    assert_eq!(x.bin(Sub, high).with(LShr, 1).bin(Add, high).with(LShr, 2), x.with(UDiv, 7));

    let tenth = n.resize(64).with(Mul, 0xcccc_cccd).with(LShr, 35);
    assert_eq!(tenth.resize(32), n.with(UDiv, 10));
    let twice = tenth.resize(32).bin(Add, tenth.resize(32)).resize(64);
    assert_eq!(n.bin(Sub, twice.bin(Add, twice.with(Shl, 2)).resize(32)), n.with(URem, 10));
    let high = n.resize(64).with(Mul, 0x2492_4925).with(LShr, 32).resize(32);
    assert_eq!(n.bin(Sub, high).with(LShr, 1).bin(Add, high).with(LShr, 2), n.with(UDiv, 7));
}

#[test]
fn signed_reciprocals_are_divisions() {
    let lab = Lab::new(7);
    let (x, n) = (lab.var(64), lab.var(32));
    let high = x.with(MulHighS, 0x6666_6666_6666_6667);
    assert_eq!(high.with(AShr, 2).bin(Add, high.with(LShr, 63)), x.with(SDiv, 10));
    let product = n.sign_extend(64).with(Mul, 0x6666_6667);
    let tenth = product.with(AShr, 34).resize(32).bin(Add, product.with(LShr, 63).resize(32));
    assert_eq!(n.bin(Sub, tenth.with(Mul, 10)), n.with(SRem, 10));
    let high =
        n.sign_extend(64).with(Mul, -1_840_700_269i64 as u64).with(LShr, 32).resize(32).bin(Add, n);
    assert_eq!(high.with(AShr, 2).bin(Add, high.with(LShr, 31)), n.with(SDiv, 7));
}

/// An inexact reciprocal is wrong for few operands, so every one is tried.
#[test]
fn only_exact_reciprocals_are_divisions() {
    use crate::expr::{Model, Terms};
    let (mut terms, mut model) = (Terms::new(), Model::default());
    let (byte, w) = (terms.new_var(Width::W8), Width::W32);
    let (unsigned, signed) = (terms.zero_extend(byte, w), terms.sign_extend(byte, w));
    let mut cases = Vec::new();
    for factor in 1..300 {
        for shift in 4..15 {
            let product = terms.bin_const(Mul, unsigned, factor);
            let quotient = terms.bin_const(LShr, product, shift);
            let product = terms.bin_const(Mul, signed, factor);
            let (rounded, sign) =
                (terms.bin_const(AShr, product, shift), terms.bin_const(LShr, product, 31));
            cases.push((factor, shift, quotient, terms.bin(Add, rounded, sign)));
        }
    }
    for value in 0..256 {
        model.set(terms.as_var(byte).unwrap(), value);
        for &(factor, shift, unsigned, signed) in &cases {
            assert_eq!(terms.eval(unsigned, &model), (value * factor) >> shift);
            let product = Width::W8.signed(value) * factor as i64;
            assert_eq!(
                w.signed(terms.eval(signed, &model)),
                (product >> shift) + i64::from(product < 0)
            );
        }
    }
}

#[test]
fn overflow_checks_on_small_values_vanish() {
    let lab = Lab::new(8);
    let (a, b, never) =
        (lab.var(16).sign_extend(64), lab.var(16).sign_extend(64), lab.var(1).of(0));
    let (sum, difference) = (a.bin(Add, b), a.bin(Sub, b));
    assert_eq!(a.bin(Xor, sum).bin(And, b.bin(Xor, sum)).with(Slt, 0), never);
    assert_eq!(a.bin(Xor, b).bin(And, a.bin(Xor, difference)).with(Slt, 0), never);
    assert_eq!(a.bin(MulHighS, b).bin(Ne, a.bin(Mul, b).with(AShr, 63)), never);
    let (a, b) = (lab.var(32).resize(64), lab.var(32).resize(64));
    assert_eq!(a.bin(Add, b).bin(Ult, b), never);
    assert_eq!(a.bin(MulHighU, b).with(Ne, 0), never);
}

#[test]
fn pointers_with_one_base_cancel() {
    let lab = Lab::new(9);
    let (base, len) = (lab.var(64), lab.var(8).resize(64));
    let (start, end) = (base.with(Add, 16), base.with(Add, 16).bin(Add, len));
    assert_eq!(end.bin(Sub, start), len);
    let (i, j) = (lab.var(32).resize(64), lab.var(32).resize(64));
    assert_eq!(i.with(Add, 4096).bin(Ult, j.with(Add, 4096)), i.bin(Ult, j));
    assert_eq!(start.with(Add, 3).bin(Eq, end), len.with(Eq, 3));
}

#[test]
fn bytes_are_assembled_and_taken_apart() {
    let lab = Lab::new(10);
    let (a, b) = (lab.var(8), lab.var(8));
    let word = a.resize(32).with(Shl, 8).bin(Or, b.resize(32));
    assert_eq!(word, a.concat(b).resize(32));
    assert_eq!(word.resize(16).un(UnOp::SwapBytes), b.concat(a));
    assert_eq!(word.with(Eq, 0x1234), a.with(Eq, 0x12).bin(And, b.with(Eq, 0x34)));
}

#[test]
fn decoding_undoes_encoding_through_tables() {
    let lab = Lab::new(11);
    let digits = b"0123456789abcdef".map(u64::from);
    let values: Vec<u64> =
        (0..=255u8).map(|byte| char::from(byte).to_digit(16).map_or(255, u64::from)).collect();
    let nibble = lab.var(8).with(And, 15);
    assert_eq!(
        nibble.resize(64).lookup(&digits, Width::W8).resize(64).lookup(&values, Width::W8),
        nibble
    );
}
