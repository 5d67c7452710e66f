//! 200 trivial tests: 20 modules of 10.

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[symx::symbolic_test]
        fn $name(x: u8) {
            assert!(std::hint::black_box(x.count_ones()) <= 8);
        }
    )*};
}

macro_rules! modules {
    ($($name:ident)*) => {$(
        mod $name {
            tests!(a b c d e f g h i j);
        }
    )*};
}

modules!(a b c d e f g h i j k l m n o p q r s t);
