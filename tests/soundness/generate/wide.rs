//! Functions of inputs that are too many to try: 128-bit numbers, floats, text and collections.

use crate::Generator;
use std::fmt::Write;

const TEXT_FEATURES: &[&str] = &[
    "text.chars().count()",
    "text.trim().len()",
    "text.chars().next().map_or(0, u32::from)",
    "text.chars().next_back().map_or(0, char::len_utf16)",
    "text.parse::<i16>().unwrap_or(-7)",
    "u16::from_str_radix(text, 16).unwrap_or(9)",
    "text.find(',').unwrap_or(9)",
    "text.split(' ').count()",
    "text.to_ascii_uppercase().bytes().last().unwrap_or(0)",
    "text < \"a\\u{e9}\"",
    "text.ends_with(\"9\")",
    "text.get(1..).map_or(9, str::len)",
    "text.chars().filter(|it| it.is_alphanumeric()).count()",
    "text.chars().flat_map(char::to_uppercase).last().map_or(0, u32::from)",
    "text.get(2..).and_then(|needle| text.find(needle)).unwrap_or(9)",
    "text.get(..1).and_then(|needle| text.rfind(needle)).unwrap_or(9)",
];

const LIST_FEATURES: &[&str] = &[
    "words.iter().fold(0u64, |sum, &word| sum + u64::from(word))",
    "words.iter().copied().max().unwrap_or(1)",
    "words.iter().position(|word| word % 4 == 1).unwrap_or(9)",
    "words.iter().filter(|&&word| word > 255).count()",
    "{ let mut all = words.to_vec(); all.sort(); all.get(1).copied().unwrap_or(2) }",
    "{ let mut all = words.to_vec(); all.dedup(); all.len() }",
    "words.binary_search(&256).unwrap_or_else(|at| at + 4)",
    "BTreeSet::from_iter(words).first().map_or(0, |word| **word)",
    "BinaryHeap::from(words.to_vec()).pop().unwrap_or(3)",
    "{ let mut all = VecDeque::from(words.to_vec()); all.push_front(5); all[all.len() / 2] }",
];

impl Generator {
    /// A module with a function `run`, and the `Kind` of its input.
    pub fn wide_module(&mut self, number: u64) -> (String, &'static str) {
        let (kind, start): (_, fn(&mut Self) -> String) = match number % 6 {
            0 | 4 => ("Number", Self::number),
            1 => ("Floats", Self::floats),
            2 => ("Text", Self::text),
            3 => ("List", Self::list),
            _ => return (self.rounding(number / 6), "Rounding(exact)"),
        };
        let helpers = self.helpers();
        self.is_wide = kind == "Number";
        let start = start(self);
        let inputs: Vec<_> = self.scope.iter().map(|input| input.name.clone()).collect();
        let body = self.body(2..=4, 2..=4);
        // Without this, the statements could leave most of the input unread.
        let read = inputs.iter().map(|name| format!(" ^ fold({name} as u128)"));
        let source = format!(
            "{helpers}fn body(input: &WideInput) -> u32 {{\n{start}{body}result{}\n}}\n\
             pub fn run(input: &WideInput) -> u128 {{ body(input).into() }}\n",
            read.collect::<String>()
        );
        (source, kind)
    }

    fn number(&mut self) -> String {
        self.declare("x", "u128", false);
        self.declare("y", "u64", false);
        "let (x, y) = (input.number, (input.number >> 64) as u64);\n\
         let items = &x.to_le_bytes()[7..9];\n"
            .to_owned()
    }

    fn floats(&mut self) -> String {
        let (ty, other) = self.pick(&[("f32", "f64"), ("f32", "f64"), ("f64", "f32")]);
        let mut source = "let (double, [single, last]) = (input.double, input.singles);\n\
                          let items = &last.to_le_bytes()[..2];\n"
            .to_owned();
        for name in ["x", "y"] {
            let a = format!("({} as {ty})", self.pick(&["double", "single", "last"]));
            let constant = self.pick(&["0.1", "3.0", "-1.5", "1e-30", "16777216.0"]);
            let b = self.pick(&[constant, "(last as _)"]).replace('_', ty);
            let value = match self.rng.u8(..8) {
                0..3 => format!("{a} {} {b}", self.pick(&["+", "-"])),
                3 => format!("{a} {} {constant}", self.pick(&["*", "/"])),
                4 => format!("{a}.{}()", self.pick(&["floor", "ceil", "trunc", "round", "abs"])),
                5 => format!("{a}.{}({b})", self.pick(&["min", "max", "copysign"])),
                6 => format!("{a} as {other} as {ty}"),
                _ => format!("{a}.to_bits() as i32 as {ty}"),
            };
            let reading = match self.rng.u8(..4) {
                0 => format!("value as {}", self.pick(&["i32", "u8", "i64", "u64"])),
                1 => format!("value {} {b}", self.pick(&["<", ">=", "=="])),
                // Rust leaves the bits of a NaN open.
                _ => "if value.is_nan() { 1 } else { value.to_bits() }".to_owned(),
            };
            writeln!(source, "let value: {ty} = {value};\nlet {name} = ({reading}) as u64;")
                .unwrap();
            self.declare(name, "u64", false);
        }
        source
    }

    fn text(&mut self) -> String {
        "let text = input.text.as_str();\nlet items = text.as_bytes();\n".to_owned()
            + &self.features(TEXT_FEATURES)
    }

    fn list(&mut self) -> String {
        "let words = &input.list[..];\n\
         let items = &words.iter().map(|&word| word as u8).collect::<Vec<_>>()[..];\n"
            .to_owned()
            + &self.features(LIST_FEATURES)
    }

    fn features(&mut self, features: &[&str]) -> String {
        let each = ["x", "y"].map(|name| {
            self.declare(name, "u64", false);
            format!("let {name} = ({}) as u64;\n", self.pick(features))
        });
        each.concat()
    }

    /// One rounded operation on each of four floats. Its constants are short enough for `exact` to
    /// work it out in doubles with no rounding.
    fn rounding(&mut self, number: u64) -> String {
        let factor = 2.0 - self.rng.u32(..16) as f32 / 64.0 - 1.0 / 128.0;
        let addend = f32::from_bits(1.5f32.to_bits() + self.rng.u32(..1 << 22));
        let (b, c) = (format!("{factor:?}f32"), format!("{addend:?}f32"));
        // Z3 takes seconds over four fused operations, so those are few.
        let (rounded, exact) = match number % 5 {
            1 => (format!("x.mul_add({b}, {c})"), format!("x * {b} as f64 + {c} as f64")),
            _ => (format!("x * {b}"), format!("x * {b} as f64")),
        };
        format!(
            "pub fn exact(x: f64) -> f64 {{ {exact} }}\n\
             pub fn run(input: &WideInput) -> u128 {{\n\
             pack(input.lanes.map(|x| ({rounded}).to_bits()))\n}}\n"
        )
    }
}
