//! Turns sample files into inputs.

use crate::config::{Config, Samples};
use crate::native::Runner;
use crate::outcome::{Draw, Tape};
use crate::tuning::drive::DRAWING;
use crate::tuning::fuzz::MAX_STORED;
use std::io::Read;
use std::path::PathBuf;

#[derive(Default)]
pub struct Loaded {
    pub tapes: Vec<Tape>,
    /// What the user should know about them.
    pub notes: Vec<String>,
}

pub fn load(runner: &Runner, config: &Config) -> Result<Loaded, String> {
    let (mut loaded, mut room) = (Loaded::default(), MAX_STORED);
    for samples in &config.samples {
        match loaded.add(runner, samples, &mut room) {
            Err(why) if samples.is_named => {
                return Err(format!("`seeds = {:?}`: {why}", samples.pattern));
            }
            _ => {}
        }
    }
    Ok(loaded)
}

impl Loaded {
    fn add(&mut self, runner: &Runner, samples: &Samples, room: &mut usize) -> Result<(), String> {
        let paths = files(samples)?;
        let (tape, draw, most) =
            place(runner, samples.parameter).ok_or("the parameter is not bytes or text")?;
        let (mut cut, mut left_out, mut unread) = (0, 0, Vec::new());
        for path in &paths {
            let mut bytes = Vec::new();
            let read = std::fs::File::open(path)
                .and_then(|file| file.take(most.min(*room) as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| format!("could not read {}: {error}", path.display()));
            match read {
                Ok(_) => {}
                Err(why) if samples.is_named => return Err(why),
                // cargo-fuzz may be at work on its corpus.
                Err(why) => {
                    unread.push(why);
                    continue;
                }
            }
            let Some(left) = room.checked_sub(bytes.len()) else {
                left_out += 1;
                continue;
            };
            (*room, cut) = (left, cut + usize::from(bytes.len() > most));
            bytes.truncate(most);
            let mut tape = tape.clone();
            tape[draw] = Draw::Bytes(bytes);
            self.tapes.push(tape);
        }
        let of = format!(
            "of the {} files in {}",
            paths.len(),
            samples.folder.join(&samples.pattern).display()
        );
        self.notes.extend(
            (cut > 0).then(|| format!("only the first {most} bytes were used of {cut} {of}")),
        );
        self.notes.extend((left_out > 0).then(|| format!("there was no room for {left_out} {of}")));
        let skipped = |why| format!("{} {of} could not be used: {why}", unread.len());
        self.notes.extend(unread.first().map(skipped));
        Ok(())
    }
}

/// In order of name.
fn files(Samples { folder, pattern, .. }: &Samples) -> Result<Vec<PathBuf>, String> {
    let whole = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let found = glob::glob(&whole.to_string_lossy()).map_err(|error| error.msg)?;
    let mut paths = found.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    paths.retain(|path| path.is_file());
    if paths.is_empty() {
        Err(format!("no file in {} matches", folder.display()))
    } else {
        Ok(paths)
    }
}

/// The simplest input, the draw in it that makes the parameter, and that draw's greatest length.
/// Only a run shows which draw that is: the one that changes the parameter's literal.
fn place(runner: &Runner, parameter: usize) -> Option<(Tape, usize, usize)> {
    let describe = |tape: &Tape| runner.run_within(tape, true, DRAWING);
    let plain = describe(&Tape::new());
    let mut strings =
        (0..plain.tape.len()).filter_map(|draw| Some((draw, plain.greatest_len(draw)?)));
    let (draw, most) = strings.find(|&(draw, _)| {
        let mut tape = plain.tape.clone();
        tape[draw] = Draw::Bytes(b"1234".into());
        // A filter may refuse both, and then neither has literals.
        let literals = describe(&tape).case.inputs;
        literals.is_empty() || literals.get(parameter) != plain.case.inputs.get(parameter)
    })?;
    Some((plain.tape, draw, most))
}
