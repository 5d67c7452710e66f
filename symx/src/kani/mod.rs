//! Kani's API, so that its harnesses run as symbolic tests after `use symx::kani;`.
//!
//! A `#[kani::proof]` is `exhaustive`: it fails unless it is proved. Contracts are not checked. A
//! `proof_for_contract` says so and fails, and `stub_verified` runs the function itself.

mod arbitrary;

pub use arbitrary::{Arbitrary, BoundedArbitrary};
pub use symx_macros::{
    KaniArbitrary as Arbitrary, kani_contract as ensures, kani_contract as modifies,
    kani_contract as recursion, kani_contract as requires, kani_cover as cover,
    kani_proof as proof, kani_proof_for_contract as proof_for_contract,
    kani_should_panic as should_panic, kani_stub as stub, kani_stub_verified as stub_verified,
    kani_tuning as solver, kani_tuning as unwind,
};
pub use symx_runtime::assume;

/// Any value of `T`.
pub fn any<T: Arbitrary>() -> T {
    T::any()
}

/// Any value of `T` that satisfies `predicate`.
pub fn any_where<T: Arbitrary, F: FnOnce(&T) -> bool>(predicate: F) -> T {
    let value = T::any();
    assume(predicate(&value));
    value
}

/// Any value of `T` with at most `N` items.
pub fn bounded_any<T: BoundedArbitrary, const N: usize>() -> T {
    T::bounded_any::<N>()
}

/// Panics with `message` unless the condition holds.
#[track_caller]
pub fn assert(condition: bool, message: &'static str) {
    assert!(condition, "{message}");
}

/// As `symx::cover!`.
pub fn cover(condition: bool, label: &'static str) {
    symx_runtime::expansion::cover(condition, label);
}

/// Vectors of any items.
pub mod vec {
    use super::Arbitrary;

    /// Any vector of at most `MAX_LENGTH` items.
    pub fn any_vec<T: Arbitrary, const MAX_LENGTH: usize>() -> Vec<T> {
        T::any_vec(MAX_LENGTH)
    }

    /// Any vector of exactly `EXACT_LENGTH` items.
    pub fn exact_vec<T: Arbitrary, const EXACT_LENGTH: usize>() -> Vec<T> {
        T::any_array::<EXACT_LENGTH>().into()
    }
}

/// Parts of arrays.
pub mod slice {
    use std::ops::Range;

    fn any_range(len: usize) -> Range<usize> {
        let (from, to) = crate::any();
        super::assume((from <= to) & (to <= len));
        from..to
    }

    /// Any run of the array's items.
    pub fn any_slice_of_array<T, const LENGTH: usize>(array: &[T; LENGTH]) -> &[T] {
        &array[any_range(LENGTH)]
    }

    /// The same, to be changed.
    pub fn any_slice_of_array_mut<T, const LENGTH: usize>(array: &mut [T; LENGTH]) -> &mut [T] {
        &mut array[any_range(LENGTH)]
    }
}
