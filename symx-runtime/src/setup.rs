//! Work that a test does once, before its inputs are drawn.

use crate::hooks::{self, Hint};
use crate::test::Test;

/// Makes a value once per test, before the inputs are drawn, and gives a `&'static` reference to it.
///
/// Every path starts from its own copy of the value, so costly work that does not depend on the
/// inputs is not repeated. The expression cannot use the test's variables. Outside exploring, a
/// thread makes the value once and its cases share it.
///
/// ```ignore
/// #[symx::symbolic_test]
/// fn squares_grow(index: u8) {
///     let squares = symx::setup!(Vec<u32> = (0..=256).map(|n| n * n).collect());
///     assert!(squares[index as usize] < squares[index as usize + 1]);
/// }
/// ```
#[macro_export]
macro_rules! setup {
    ($type:ty = $make:expr $(,)?) => {{
        fn __symx_setup() -> &'static $type {
            ::std::thread_local! {
                static __SYMX_MADE: ::core::cell::OnceCell<&'static $type> =
                    const { ::core::cell::OnceCell::new() };
            }
            __SYMX_MADE.with(|made| {
                *made
                    .get_or_init(|| ::std::boxed::Box::leak(::std::boxed::Box::<$type>::new($make)))
            })
        }
        $crate::expansion::submit!($crate::expansion::SetupSite {
            path: || ::core::any::type_name_of_val(&__symx_setup),
            make: || _ = __symx_setup(),
        });
        __symx_setup()
    }};
}

/// A `setup!` that was compiled.
#[derive(Debug)]
pub struct SetupSite {
    /// The path of an item beside it, as `type_name` gives it.
    pub path: fn() -> &'static str,
    /// Makes its value, unless this thread has.
    pub make: fn(),
}

inventory::collect!(SetupSite);

impl Test {
    /// The `setup!`s that are written in the test's body.
    fn setups(&self) -> impl Iterator<Item = &'static SetupSite> {
        inventory::iter::<SetupSite>().filter(|site| {
            let rest = (site.path)().strip_prefix((self.body_path)());
            rest.is_some_and(|rest| rest.starts_with("::"))
        })
    }

    /// Whether running the test starts with set-up, whose end [`Hint::SetUp`] marks.
    pub fn has_setup(&self) -> bool {
        self.setups().next().is_some()
    }

    pub(crate) fn set_up(&self) {
        if self.has_setup() {
            self.setups().for_each(|site| (site.make)());
            hooks::hint(Hint::SetUp, std::ptr::null(), 0, 0, 0);
        }
    }
}
