//! Random statements. Every loop ends, and only functions that are meant to can panic.

use crate::{Generator, Variable};

impl Generator {
    /// `count` statements, with others nested at most `depth` deep in them.
    pub fn block(&mut self, count: usize, depth: u32) -> String {
        let outer = self.scope.len();
        let text = (0..count).map(|_| self.statement(depth) + "\n").collect();
        self.scope.truncate(outer);
        text
    }

    fn inner(&mut self, depth: u32) -> String {
        let count = self.rng.usize(1..=2);
        format!("{{\n{}}}", self.block(count, depth - 1))
    }

    fn target(&mut self) -> Variable {
        let mutable: Vec<_> = self.scope.iter().filter(|known| known.mutable).cloned().collect();
        self.pick(&mutable)
    }

    fn statement(&mut self, depth: u32) -> String {
        let nests = depth > 0;
        let Variable { name, ty, .. } = self.target();
        match self.rng.u8(..20) {
            0..3 if nests && self.may_branch() => {
                format!("if {} {}", self.condition(1), self.inner(depth))
            }
            3..5 if nests && self.may_branch() => {
                format!("if {} {} else {}", self.condition(1), self.inner(depth), self.inner(depth))
            }
            5 if nests && self.may_branch() && self.may_branch() => self.arms(depth),
            6..9 if nests && self.is_main && !self.in_loop => self.repetition(depth),
            0..6 if self.in_loop && self.may_branch() => {
                format!("if {} {{ {}; }}", self.condition(1), self.pick(&["break", "continue"]))
            }
            9 if self.may_branch() => {
                format!("if {} {{ return {}; }}", self.condition(0), self.expression("u32", 1))
            }
            10..15 if self.is_main => self.change_data(),
            15 => {
                let ty = self.any_type();
                let value = self.expression(ty, 2);
                format!("let mut {} = {value};", self.fresh(ty, true))
            }
            16 | 17 => format!("{name} = {name}.wrapping_add({});", self.literal(ty)),
            18 => format!("{name} ^= {};", self.expression(ty, 2)),
            _ => format!("{name} = {};", self.expression(ty, 2)),
        }
    }

    /// Dense arms become a jump table, and ranges become comparisons.
    fn arms(&mut self, depth: u32) -> String {
        let (mask, patterns) = self.pick(&[
            (7, ["0", "1 | 5", "2", "3"]),
            (255, ["0..=9", "b'a'..=b'z'", "10 | 13 | 32", "200.."]),
        ]);
        let chosen = self.expression("u8", 1);
        let arms = patterns.into_iter().chain(["_"]);
        let arms = arms.map(|pattern| format!("{pattern} => {{ {} }}\n", self.block(1, depth - 1)));
        format!("match {chosen} & {mask} {{\n{}}}", arms.collect::<String>())
    }

    fn repetition(&mut self, depth: u32) -> String {
        let outer = self.scope.len();
        let start = self.expression("u8", 1);
        let item = self.fresh("u8", false);
        let head = match self.rng.u8(..6) {
            0 | 1 => format!("for {item} in 0..{}u8 {{", self.rng.u8(2..=4)),
            2 => format!("for {item} in 0..{start} & 3 {{"),
            3 => format!("let mut {item} = {start};\nwhile {item} != 0 {{ {item} >>= 3;"),
            4 => format!("for {item} in array {{"),
            _ => format!("for &{item} in items {{"),
        };
        self.in_loop = true;
        let count = self.rng.usize(1..=3);
        let body = self.block(count, depth - 1);
        self.in_loop = false;
        self.scope.truncate(outer);
        format!("{head}\n{body}}}")
    }

    /// `v1` and `v2` stand for the main function's first two variables, which are `u32`.
    fn change_data(&mut self) -> String {
        let mut words = self.scope.iter().filter(|known| known.mutable).map(|known| &known.name);
        let (v1, v2) = (words.next().unwrap().clone(), words.next().unwrap().clone());
        let [byte, half, word] = ["u8", "u16", "u32"].map(|ty| self.expression(ty, 1));
        match self.rng.u8(..20) {
            0..3 => format!("list.push({half});"),
            3 => format!("if let Some(last) = list.pop() {{ {v1} ^= last as u32; }}"),
            4 if self.may_branch() => format!("list.truncate({});", self.index(3)),
            5 if self.may_branch() => format!("list.resize({}, {half});", self.index(4)),
            6 if !self.in_loop && self.may_branch() => {
                "list.retain(|item| item & 2 == 0);".to_owned()
            }
            7 if !self.in_loop && self.may_branch() => "array[..3].sort_unstable();".to_owned(),
            8 => "list.extend(items.iter().map(|&item| item as u16 + 300));".to_owned(),
            9 => format!("let (i, j) = ({}, {});\narray.swap(i, j);", self.index(4), self.index(4)),
            10 => format!("array = (u32::from_le_bytes(array) ^ {word}).to_be_bytes();"),
            11 | 12 if self.may_branch() => format!("update(&mut {v2}, {});", self.literal("u8")),
            13 if self.may_branch() => {
                let place =
                    format!("if {} {{ &mut {v1} }} else {{ &mut {v2} }}", self.condition(0));
                format!("let value = {word};\n*({place}) ^= value;")
            }
            14 if self.may_branch() => format!("maybe = {}.then_some({byte});", self.condition(0)),
            15 => {
                format!("record = *Box::new(({byte}, record.1 ^ {word}, {}));", self.condition(0))
            }
            16 if self.may_branch() => format!("let p = {byte};\nupdate(&mut record.1, p);"),
            _ => format!("let (i, value) = ({}, {byte});\narray[i] = value;", self.index(4)),
        }
    }
}
