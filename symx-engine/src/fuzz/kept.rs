//! The file in which a test's interesting inputs wait for its next run.
//!
//! It is [`MAGIC`], the count of runs as 8 bytes, and then for each input a byte that says whether
//! it has been studied, its length as 4 bytes, and its encoded tape. Any tape is an input of any
//! test, so neither damage nor a changed signature can do more than waste some runs.

use crate::tuning::fuzz::MAX_STORED;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io;
use std::path::PathBuf;

const MAGIC: &[u8; 8] = b"symx-in1";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub is_studied: bool,
    /// Encoded.
    pub tape: Vec<u8>,
}

pub struct Kept {
    path: PathBuf,
    /// How many runs came before this one.
    pub runs: u64,
    /// The inputs that this run has read or written. It leaves any others in the file.
    ours: FxHashSet<u64>,
}

impl Kept {
    /// A file that is missing or cannot be read holds nothing.
    pub fn open(path: PathBuf) -> (Self, Vec<Stored>) {
        let (runs, inputs) = decode(&fs::read(&path).unwrap_or_default());
        (Self { path, runs, ours: inputs.iter().map(hash).collect() }, inputs)
    }

    /// Replaces this run's inputs in one step, and keeps those that other runs have added meanwhile.
    pub fn save(&mut self, inputs: Vec<Stored>) -> io::Result<()> {
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        let lock = File::create(self.path.with_extension("lock"))?;
        lock.lock()?;
        let (runs, mut others) = decode(&fs::read(&self.path).unwrap_or_default());
        let new: FxHashSet<u64> = inputs.iter().map(hash).collect();
        others.retain(|it| !self.ours.contains(&hash(it)) && !new.contains(&hash(it)));
        let mut bytes = [*MAGIC, runs.max(self.runs.wrapping_add(1)).to_le_bytes()].concat();
        for Stored { is_studied, tape } in inputs.iter().chain(&others) {
            if bytes.len() + 5 + tape.len() <= MAX_STORED {
                bytes.push((*is_studied).into());
                bytes.extend((tape.len() as u32).to_le_bytes());
                bytes.extend(tape);
            }
        }
        let draft = self.path.with_extension("tmp");
        fs::write(&draft, bytes)?;
        fs::rename(draft, &self.path)?;
        self.ours = new;
        // A worker that was forked meanwhile would hold the lock past its closing.
        lock.unlock()
    }
}

fn hash(input: &Stored) -> u64 {
    FxBuildHasher.hash_one(&input.tape)
}

fn decode(bytes: &[u8]) -> (u64, Vec<Stored>) {
    let Some((&runs, mut rest)) = bytes.strip_prefix(MAGIC).and_then(|it| it.split_first_chunk())
    else {
        return (0, Vec::new());
    };
    let inputs = std::iter::from_fn(|| {
        let (&[flag, len @ ..], after) = rest.split_first_chunk::<5>()?;
        let tape;
        (tape, rest) = after.split_at_checked(u32::from_le_bytes(len) as usize)?;
        Some(Stored { is_studied: flag != 0, tape: tape.into() })
    });
    (u64::from_le_bytes(runs), inputs.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(numbers: &[u8]) -> Vec<Stored> {
        numbers.iter().map(|&it| Stored { is_studied: it % 2 == 0, tape: vec![it; 3] }).collect()
    }

    #[test]
    fn runs_at_the_same_time_keep_each_others_inputs_and_drop_their_own_stale_ones() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Kept::open(folder.path().join("a/test.inputs"));
        open().0.save(inputs(&[1, 2])).unwrap();
        let ((mut first, read), (mut second, _)) = (open(), open());
        assert_eq!((first.runs, read), (1, inputs(&[1, 2])));
        first.save(inputs(&[2, 3])).unwrap();
        second.save(inputs(&[2, 4])).unwrap();
        first.save(inputs(&[2, 5])).unwrap();
        assert_eq!((open().0.runs, open().1), (2, inputs(&[2, 5, 4])));
    }

    #[test]
    fn a_file_is_bounded_and_one_that_is_cut_short_gives_its_whole_inputs() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.inputs");
        let large = |byte| Stored { is_studied: false, tape: vec![byte; MAX_STORED / 2] };
        let all = [vec![large(1), large(2)], inputs(&[3, 4])].concat();
        Kept::open(path.clone()).0.save(all).unwrap();
        let bytes = fs::read(&path).unwrap();
        assert!(decode(&bytes).1 == [vec![large(1)], inputs(&[3, 4])].concat());
        assert!(decode(&bytes[..bytes.len() - 1]).1 == [vec![large(1)], inputs(&[3])].concat());
        assert_eq!(decode(&bytes[1..]), (0, Vec::new()));
    }
}
