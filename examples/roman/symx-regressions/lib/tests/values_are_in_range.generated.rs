// Cases for `tests::values_are_in_range`, written by `cargo symx gen-tests`.
// symx-stamp: 7bc6ec5c487cdfc1 79609f162e9c53b7

#[test]
fn values_are_in_range_ii() {
    symx::call!(values_are_in_range("II"), observed = [("parsed", "Ok(2)")]);
}

#[test]
fn values_are_in_range_xx() {
    symx::call!(values_are_in_range("XX"), observed = [("parsed", "Ok(20)")]);
}

#[test]
fn values_are_in_range_cm() {
    symx::call!(
        values_are_in_range("CM"),
        observed = [("parsed", "Ok(900)")]
    );
}

#[test]
fn values_are_in_range_div() {
    symx::call!(
        values_are_in_range("DIV"),
        observed = [("parsed", "Ok(504)")]
    );
}

#[test]
fn values_are_in_range_ddix() {
    symx::call!(
        values_are_in_range("DDIX"),
        observed = [("parsed", "Ok(1009)")]
    );
}

#[test]
fn values_are_in_range_mmmm() {
    symx::call!(
        values_are_in_range("MMMM"),
        observed = [("parsed", "Err(TooLarge)")]
    );
}

#[test]
fn values_are_in_range_e() {
    symx::call!(
        values_are_in_range("E"),
        observed = [("parsed", "Err(NotADigit(0))")]
    );
}

#[test]
fn values_are_in_range_xcca() {
    symx::call!(
        values_are_in_range("XCCa"),
        observed = [("parsed", "Err(NotADigit(3))")]
    );
}

#[test]
fn values_are_in_range_xm() {
    symx::call!(
        values_are_in_range("XM"),
        observed = [("parsed", "Err(BadSubtraction(0))")]
    );
}

#[test]
fn values_are_in_range_mlid() {
    symx::call!(
        values_are_in_range("MLID"),
        observed = [("parsed", "Err(BadSubtraction(2))")]
    );
}
