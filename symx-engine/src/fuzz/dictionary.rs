//! Numbers and strings that the code under test compares its input with.

use crate::tuning::fuzz::{DICTIONARY_SIZE, MAX_TOKEN};

#[derive(Default)]
pub struct Dictionary {
    pub constants: Vec<u64>,
    pub tokens: Vec<Vec<u8>>,
    /// Those that a part of an input has really been compared with.
    pub learned: Vec<Vec<u8>>,
    /// Tables of 32-bit words, such as those that Unicode properties are looked up in.
    pub tables: Vec<&'static [u8]>,
}

impl Dictionary {
    pub fn is_empty(&self) -> bool {
        let Self { constants, tokens, learned, tables } = self;
        constants.is_empty() && tokens.is_empty() && learned.is_empty() && tables.is_empty()
    }

    pub fn add_constant(&mut self, constant: u64) {
        if self.constants.len() < DICTIONARY_SIZE && !self.constants.contains(&constant) {
            self.constants.push(constant);
        }
    }

    pub fn add_token(&mut self, token: &[u8]) {
        add_string(&mut self.tokens, token);
    }

    pub fn add_learned(&mut self, token: &[u8]) {
        add_string(&mut self.learned, token);
    }

    pub fn add_table(&mut self, table: &'static [u8]) {
        if self.tables.len() < DICTIONARY_SIZE
            && !self.tables.iter().any(|known| std::ptr::eq(*known, table))
        {
            self.tables.push(table);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.tables.iter().for_each(|table| self.add_table(table));
        other.constants.iter().for_each(|&constant| self.add_constant(constant));
        other.tokens.iter().for_each(|token| self.add_token(token));
    }
}

/// The strings are in order.
fn add_string(strings: &mut Vec<Vec<u8>>, new: &[u8]) {
    let fits = (1..=MAX_TOKEN).contains(&new.len()) && strings.len() < DICTIONARY_SIZE;
    if fits && let Err(index) = strings.binary_search_by(|known| known[..].cmp(new)) {
        strings.insert(index, new.into());
    }
}
