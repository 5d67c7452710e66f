//! Functions of at most 16 bits, on which every input can be tried.

use std::panic;

/// What an input consists of, and the bits of each part.
#[derive(Clone, Copy)]
pub enum Shape {
    Word(u32),
    Pair(u32),
    /// Three items, and how many of them count.
    List(u32),
}

#[derive(Default)]
pub struct Input {
    pub word: u16,
    pub bytes: [u8; 3],
    pub len: usize,
}

pub struct Function {
    pub seed: u64,
    pub shape: Shape,
    /// Whether it panics and catches that.
    pub unwinds: bool,
    pub run: fn(&Input) -> u32,
}

impl Shape {
    /// Inputs are numbered from zero up to this.
    pub fn keys(self) -> u32 {
        match self {
            Self::Word(bits) => 1 << bits,
            Self::Pair(bits) => 1 << (2 * bits),
            Self::List(bits) => 4 << (3 * bits),
        }
    }

    fn input(self, key: u32) -> Input {
        let part = |bits: u32, index: u32| (key >> (bits * index) & ((1 << bits) - 1)) as u8;
        match self {
            Self::Word(_) => Input { word: key as u16, ..Input::default() },
            Self::Pair(bits) => Input { word: 0, bytes: [part(bits, 0), part(bits, 1), 0], len: 2 },
            Self::List(bits) => Input {
                word: 0,
                bytes: [0, 1, 2].map(|index| part(bits, index)),
                len: (key >> (3 * bits)) as usize,
            },
        }
    }

    /// A symbolic input, and its key.
    pub fn any(self) -> (Input, u32) {
        let byte = |bits: u32| symx::any_where(|&byte: &u8| u32::from(byte) < 1 << bits);
        let (input, bits, above) = match self {
            Self::Word(bits) => {
                let word = symx::any_where(|&word: &u16| u32::from(word) < 1 << bits);
                return (Input { word, ..Input::default() }, word.into());
            }
            Self::Pair(bits) => {
                (Input { word: 0, bytes: [byte(bits), byte(bits), 0], len: 2 }, bits, 0)
            }
            Self::List(bits) => {
                let (bytes, len) = ([bits; 3].map(byte), byte(2));
                (Input { word: 0, bytes, len: len.into() }, bits, len.into())
            }
        };
        let key = input.bytes.iter().rev().fold(above, |key, &byte| key << bits | u32::from(byte));
        (input, key)
    }
}

impl Function {
    /// What the processor gives for each key. `None` is a panic.
    pub fn outputs(&self) -> Vec<Option<u32>> {
        let output = |key| panic::catch_unwind(|| (self.run)(&self.shape.input(key))).ok();
        (0..self.shape.keys()).map(output).collect()
    }
}
