//! Functions that panic in calls with arguments on the stack, and catch it.
//!
//! Each holds guards, whose destructors write their values to the result. A guard that is forgotten
//! after the call is read only by the landing pad. Enough other values outlive the call that
//! optimized code keeps the guards in the frame.

use crate::Generator;
use std::fmt::Write;

/// Atomics, so that the optimizer knows neither their values nor that reading them has no effect.
const COMMON: &str = "\
static DROPPED: AtomicU64 = AtomicU64::new(0);
struct Guard(u64);
impl Drop for Guard {
#[inline(always)] fn drop(&mut self) {
DROPPED.store(DROPPED.load(Relaxed).rotate_left(9) ^ self.0, Relaxed);
}
}
#[inline(never)] fn low() -> u64 { word(0) + 110 }
#[inline(never)] fn high() -> u64 { word(0) + 221 }
pub fn run(input: &Input) -> u32 {
DROPPED.store(0, Relaxed);
let result = catch_unwind(|| outer(input.bytes[0], input.bytes[1])).unwrap_or(7);
fold(result.into()) ^ fold(DROPPED.load(Relaxed).into())
}
";

impl Generator {
    pub fn unwinding_module(&mut self, seed: u64) -> String {
        ["a", "b"].into_iter().for_each(|name| self.declare(name, "u8", false));
        let (callee, count) = (format!("callee_{seed}"), self.rng.usize(6..=9));
        let list = |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<String>();
        let (parameters, mixed) =
            (list(&|n| format!(", w{n}: u64")), list(&|n| format!(" ^ w{n}")));
        let (modulus, rest) = (self.rng.u8(2..6), self.rng.u8(..2));
        let failure = self.pick(&["panic!()", "resume_unwind(Box::new(key))"]);

        let mut body = list(&|n| format!("let w{n} = word({});\n", n + 1));
        let mut forgotten = String::new();
        for guard in 0..self.rng.usize(1..=2) {
            let test = format!("a >> {guard} & 1 == {}", self.rng.u8(..2));
            let value = match self.rng.u8(..4) {
                0 => format!("if {test} {{ low() }} else {{ {} }}", self.expression("u64", 1)),
                _ => format!("if {test} {{ (low(), high()).0 }} else {{ (high(), low()).0 }}"),
            };
            writeln!(body, "let guard{guard} = Guard({value});").unwrap();
            if !self.chance(4) {
                writeln!(forgotten, "std::mem::forget(guard{guard});").unwrap();
            }
        }
        let call = |key: &str| format!("{callee}({key}{})", list(&|n| format!(", w{n}")));
        writeln!(body, "let mut result = {};", call("b.into()")).unwrap();
        if self.chance(3) {
            writeln!(body, "result ^= {};", call("u64::from(b >> 1)")).unwrap();
        }
        let later = list(&|n| format!("result = result.rotate_left(w{n} as u32) ^ w{n};\n"));
        let inner = match self.rng.u8(..3) {
            0 => "inner(a, b)",
            1 => "let _guard = Guard(a.into());\ninner(a, b)",
            _ => "catch_unwind(|| inner(a, b)).unwrap_or_else(|_| inner(!a, b / 2))",
        };
        // The exported name keeps the optimizer from changing how the arguments are passed.
        format!(
            "{COMMON}#[unsafe(no_mangle)] #[inline(never)]\n\
             pub fn {callee}(key: u64{parameters}) -> u64 {{\n\
             if key % {modulus} == {rest} {{ {failure} }}\nkey{mixed}\n}}\n\
             #[inline(never)] fn inner(a: u8, b: u8) -> u64 {{\n\
             {body}{forgotten}{later}result\n}}\n\
             fn outer(a: u8, b: u8) -> u64 {{\n{inner}\n}}\n"
        )
    }
}
