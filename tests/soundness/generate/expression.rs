//! Random expressions. Each is a literal, a name or in parentheses, so any can be an operand.

use crate::Generator;

const TYPES: &[&str] =
    &["u8", "u8", "u8", "i8", "u16", "i16", "u32", "u32", "i32", "i32", "u64", "i64"];

const WIDE_TYPES: &[&str] = &["u64", "i64", "u128", "i128"];

fn bits(ty: &str) -> u32 {
    ty[1..].parse().unwrap()
}

impl Generator {
    pub fn any_type(&mut self) -> &'static str {
        if self.is_wide && !self.chance(4) {
            return self.pick(WIDE_TYPES);
        }
        if self.chance(40) { "u128" } else { self.pick(TYPES) }
    }

    pub fn literal(&mut self, ty: &str) -> String {
        let (small, random) = (self.rng.u64(..12), self.rng.u64(..));
        let power = 1u64 << self.rng.u32(..bits(ty).min(64));
        let choices = [small, small, small, random % 256, power, power - 1, !small, random];
        format!("({:#x}u64 as {ty})", self.pick(&choices))
    }

    pub fn leaf(&mut self, ty: &str) -> String {
        // The first names are the input or the parameters.
        let among = if self.chance(3) { self.scope.len().min(2) } else { self.scope.len() };
        let name = &self.scope[self.rng.usize(..among)].name;
        format!("({name} as {ty})")
    }

    /// Whether one more branch is allowed.
    pub fn may_branch(&mut self) -> bool {
        let allowed = self.branches > 0;
        self.branches -= i32::from(allowed) * if self.in_loop { 3 } else { 1 };
        allowed
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let ty = self.any_type();
        let a = self.expression(ty, depth);
        match self.rng.u8(..10) {
            0 if self.may_branch() => {
                let both = self.pick(&["&&", "||"]);
                format!("({} {both} {})", self.condition(0), self.condition(0))
            }
            1 => {
                let both = self.pick(&["&", "|", "^"]);
                format!("({} {both} {})", self.condition(0), self.condition(0))
            }
            2 | 3 => format!("({a} >> {} & 1 == 1)", self.rng.u32(..6)),
            4 => format!("({a} % {} == {})", self.rng.u32(2..11), self.rng.u32(..2)),
            _ => {
                let b = if self.chance(2) { self.literal(ty) } else { self.expression(ty, depth) };
                format!("({a} {} {b})", self.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]))
            }
        }
    }

    /// An index below `len`, unless the function may panic.
    pub fn index(&mut self, len: u32) -> String {
        let len = len + u32::from(self.may_panic && self.chance(6));
        format!("({} % {len}) as usize", self.expression("u8", 1))
    }

    pub fn expression(&mut self, ty: &'static str, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let a = self.expression(ty, depth - 1);
        let b = if self.chance(3) { self.literal(ty) } else { self.expression(ty, depth - 1) };
        let (amount, small) = (self.rng.u32(..bits(ty)), self.rng.u32(2..100));
        let text = match self.rng.u8(..26) {
            0..4 => format!("{a}.wrapping_{}({b})", self.pick(&["add", "add", "sub"])),
            4..7 => format!("{a} {} {b}", self.pick(&["&", "|", "^", "^"])),
            7 => format!("{a}.wrapping_mul({})", self.literal(ty)),
            8 => format!("{a}.wrapping_mul({} as {ty})", self.leaf("i8")),
            9 | 10 => format!("{a} {} {amount}", self.pick(&["<<", ">>", ">>"])),
            11 => {
                let how = self.pick(&["wrapping_shl", "wrapping_shr", "rotate_left"]);
                format!("{a}.{how}({})", self.leaf("u32"))
            }
            12 => format!("{a} {} {small}", self.pick(&["/", "%"])),
            13 => format!("{a}.wrapping_{}({b} | 1)", self.pick(&["div", "rem"])),
            14 | 15 => {
                let from = self.any_type();
                format!("{} as {ty}", self.expression(from, depth))
            }
            16 => {
                let counts = ["count_ones", "leading_zeros", "trailing_zeros"];
                let others = ["swap_bytes", "reverse_bits", "wrapping_neg"];
                format!("{a}.{}() as {ty}", self.pick(&[counts, others].concat()))
            }
            17 => format!("{} as {ty}", self.condition(depth - 1)),
            18 if self.may_branch() => {
                let methods = ["min", "max", "saturating_add", "saturating_sub", "abs_diff"];
                format!("{a}.{}({b}) as {ty}", self.pick(&methods))
            }
            19 if self.may_branch() => {
                let how = self.pick(&["add", "sub", "mul", "div"]);
                format!("{a}.checked_{how}({b}).unwrap_or({small})")
            }
            20 if self.may_branch() => format!("if {} {{ {a} }} else {{ {b} }}", self.condition(0)),
            21 => format!("TABLE[{} as usize] as {ty}", self.expression("u8", depth - 1)),
            22 | 23 if self.is_main => format!("{} as {ty}", self.read(depth - 1)),
            24 | 25 if self.may_panic => {
                format!("{a} {} {b}", self.pick(&["+", "+", "-", "*", "/", "%"]))
            }
            _ => format!("!{a}"),
        };
        format!("({text})")
    }

    /// Reads the main function's data, or calls a helper.
    fn read(&mut self, depth: u32) -> String {
        let arguments = format!("{}, {}", self.expression("u8", depth), self.leaf("u32"));
        match self.rng.u8(..8) {
            0..3 if self.may_branch() => format!("pure({arguments})"),
            3 if self.may_branch() => {
                format!("[pure, other][{} as usize]({arguments})", self.condition(0))
            }
            4 if self.may_branch() => {
                format!("list.get({}).map_or(5, |item| *item)", self.index(3))
            }
            5 if self.may_branch() => "maybe.map_or(record.1, u32::from)".to_owned(),
            6 => format!("record.{}", self.rng.u8(..3)),
            _ => format!("array[{}]", self.index(4)),
        }
    }
}
