//! The build script, which writes the random functions that the soundness test checks.

mod expression;
mod statement;
mod unwinding;
mod wide;

use fastrand::Rng;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;
use std::{env, fs};

/// The last digit of a seed gives the kind of function: narrow below this, and wide above.
const UNWINDING: u64 = 7;

const SHAPES: &[&str] = &[
    "Word(16)", "Word(12)", "Word(10)", "Word(8)", "Pair(8)", "Pair(6)", "Pair(5)", "Pair(4)",
    "List(4)", "List(2)",
];

/// A variable or parameter.
#[derive(Clone)]
struct Variable {
    name: String,
    ty: &'static str,
    mutable: bool,
}

/// Writes one function and its helpers.
struct Generator {
    rng: Rng,
    scope: Vec<Variable>,
    names: usize,
    /// How many more branches the function may have, which keeps its paths in the thousands.
    branches: i32,
    /// Whether operations that can panic are used.
    may_panic: bool,
    /// Whether the helpers, `array`, `list`, `record` and `maybe` are in scope.
    is_main: bool,
    in_loop: bool,
    /// Whether most types have 64 or 128 bits.
    is_wide: bool,
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.rng.u32(..one_in) == 0
    }

    fn declare(&mut self, name: &str, ty: &'static str, mutable: bool) {
        self.scope.push(Variable { name: name.to_owned(), ty, mutable });
    }

    fn fresh(&mut self, ty: &'static str, mutable: bool) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        self.declare(&name, ty, mutable);
        name
    }

    /// A helper without side effects, and one that writes through a reference.
    fn helpers(&mut self) -> String {
        self.declare("p", "u8", true);
        self.declare("q", "u32", true);
        self.branches = 2;
        let pure = self.block(2, 1) + &self.expression("u32", 2);
        self.branches = 1;
        let body = self.block(1, 1) + "*out = " + &self.expression("u32", 2);
        let other = self.expression("u32", 2);
        self.scope.clear();
        format!(
            "#[inline(never)] fn pure(mut p: u8, mut q: u32) -> u32 {{\n{pure}\n}}\n\
             fn other(mut p: u8, mut q: u32) -> u32 {{ {other} }}\n\
             #[inline(never)] fn update(out: &mut u32, mut p: u8) -> u32 {{\n\
             let mut q = *out;\n{body};\np as u32\n}}\n"
        )
    }

    fn narrow_module(&mut self, shape: &str) -> String {
        let helpers = self.helpers();
        let mut body = String::new();
        if shape.starts_with("Word") {
            body += "let x = input.word;\nlet items = &x.to_le_bytes()[..];\n";
            self.declare("x", "u16", false);
        } else {
            body += "let [a, b, c] = input.bytes;\nlet items = &input.bytes[..input.len];\n";
            ["a", "b"].into_iter().for_each(|name| self.declare(name, "u8", false));
        }
        body += &self.body(3..=10, 3..=9);
        format!("{helpers}pub fn run(input: &Input) -> u32 {{\n{body}result\n}}\n")
    }

    /// Statements that work out `result` from the names in scope and from `items`.
    fn body(&mut self, branches: RangeInclusive<i32>, statements: RangeInclusive<usize>) -> String {
        let mut body = String::new();
        let mut outputs = vec!["array[0]", "array[3]", "record.0", "record.1", "list.len()"];
        outputs.extend(["list.last().map_or(0, |item| *item)", "maybe.unwrap_or(3)", "array[2]"]);
        self.rng.shuffle(&mut outputs);
        let mut outputs: Vec<_> = outputs[..3].iter().map(|&output| output.to_owned()).collect();
        for ty in ["u32", "u32", self.any_type(), self.any_type()] {
            let value = if self.chance(2) { self.literal(ty) } else { self.expression(ty, 1) };
            let name = self.fresh(ty, true);
            writeln!(body, "let mut {name}: {ty} = {value};").unwrap();
            outputs.push(name);
        }
        let [first, second, wide] = ["u8", "u8", "u32"].map(|ty| self.leaf(ty));
        writeln!(body, "let mut array: [u8; 4] = [{first}, 1, {second}, 200];").unwrap();
        writeln!(body, "let mut record: (u8, u32, bool) = ({first}, {wide}, false);").unwrap();
        body += "let mut list: Vec<u16> = Vec::new();\nlet mut maybe: Option<u8> = None;\n";
        (self.is_main, self.branches) = (true, self.rng.i32(branches));
        let statements = self.rng.usize(statements);
        body += &self.block(statements, 2);
        body += "let mut result = 0u32;\n";
        let mix = self.pick(&["rotate_left(7) ^", "rotate_left(3) ^", "wrapping_mul(31) ^"]);
        for output in outputs {
            let word = if self.is_wide {
                format!("fold({output} as u128)")
            } else {
                format!("({output} as u32)")
            };
            writeln!(body, "result = result.{mix} {word};").unwrap();
        }
        body
    }
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
    })
}

fn main() {
    let first = setting("SOUNDNESS_FIRST", 0);
    let [mut source, mut narrow, mut wide] = [const { String::new() }; 3];
    for seed in first..first + setting("SOUNDNESS_COUNT", 180) {
        let mut rng = Rng::with_seed(seed);
        let mut generator = Generator {
            may_panic: rng.u8(..4) == 0 && seed % 10 < UNWINDING,
            rng,
            scope: Vec::new(),
            names: 0,
            branches: 0,
            is_main: false,
            in_loop: false,
            is_wide: false,
        };
        let module = if seed % 10 > UNWINDING {
            let (module, kind) = generator.wide_module(seed / 10 * 2 + seed % 2);
            writeln!(wide, "f{seed}::FUNCTION,").unwrap();
            format!(
                "{module}pub const FUNCTION: Wide = Wide {{ seed: {seed}, kind: Kind::{kind}, run }};"
            )
        } else {
            let unwinds = seed % 10 == UNWINDING;
            let shape = if unwinds { "Pair(3)" } else { generator.pick(SHAPES) };
            let module = if unwinds {
                generator.unwinding_module(seed)
            } else {
                generator.narrow_module(shape)
            };
            writeln!(narrow, "f{seed}::FUNCTION,").unwrap();
            let fields = format!("seed: {seed}, shape: Shape::{shape}, unwinds: {unwinds}, run");
            format!("{module}pub const FUNCTION: Function = Function {{ {fields} }};")
        };
        writeln!(source, "mod f{seed} {{\nuse super::*;\n{module}\n}}").unwrap();
    }
    let table: Vec<u8> = (0..=255u8).map(|index| index.wrapping_mul(167) ^ index >> 3).collect();
    writeln!(source, "static TABLE: [u8; 256] = {table:?};").unwrap();
    writeln!(source, "pub static NARROW: &[Function] = &[\n{narrow}];").unwrap();
    writeln!(source, "pub static WIDE: &[Wide] = &[\n{wide}];").unwrap();
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("functions.rs"), source).unwrap();
}
