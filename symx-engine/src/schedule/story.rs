//! A schedule as text: the turns in a saved case, and the story in a report.

use super::operation::{Kind, Part};
use super::order::Event;
use super::threads::name;
use crate::image::Image;
use crate::ir::Addr;
use crate::outcome::Schedule;
use crate::tuning::schedule::{MOST_EVENTS, STORY_LINES};

/// Which thread does its next operation, and in which way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    pub thread: usize,
    pub way: usize,
}

fn write_turns(choices: &[Choice]) -> Vec<String> {
    let turns = choices.chunk_by(|a, b| a == b && a.way == 0).map(|turn| match turn[0] {
        Choice { thread, way: 0 } => format!("thread {thread} steps {}", turn.len()),
        Choice { thread, way } => format!("thread {thread} picks {way}"),
    });
    turns.collect()
}

pub fn read_turns(turns: &[String]) -> Result<Vec<Choice>, String> {
    let read = |turn: &str| {
        let ["thread", thread, verb, number] = turn.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (thread, number) =
            (thread.parse().ok()?, number.parse().ok().filter(|&it| it <= MOST_EVENTS)?);
        match verb {
            "steps" => Some(vec![Choice { thread, way: 0 }; number]),
            "picks" => Some(vec![Choice { thread, way: number }]),
            _ => None,
        }
    };
    let expected = r#"expected "thread N steps N" or "thread N picks N""#;
    let turns = turns
        .iter()
        .map(|it| read(it).ok_or_else(|| format!("its schedule has {it:?}; {expected}")));
    Ok(turns.collect::<Result<Vec<_>, _>>()?.concat())
}

pub fn choices(events: &[Event]) -> Vec<Choice> {
    let chosen = events.iter().filter(|it| it.operation.part != Part::Later);
    chosen.map(|it| Choice { thread: it.thread, way: it.way }).collect()
}

/// `last` is the thread that fails.
pub fn tell(image: &Image, events: &[Event], last: usize) -> Schedule {
    let line = |addr: Addr| {
        let place = image.first_user_location([addr].into_iter());
        let line = place.as_deref().and_then(|it| Some(it.rsplit_once(':')?.0));
        line.unwrap_or("a place with no source line").to_owned()
    };
    let (mut story, mut rest) = (Vec::new(), events);
    for turn in events.chunk_by(|a, b| a.thread == b.thread && a.way == 0) {
        let end = &turn[turn.len() - 1];
        let mut text = format!("{} runs to {}", name(end.thread), line(end.operation.owner));
        text += match end.operation.kind {
            _ if end.way == 0 => "",
            Kind::Atomic { action: super::atomics::Action::Load, .. } => {
                ", where a load sees an older value"
            }
            Kind::Wait { may_time_out: true, .. } if end.way == 1 => ", where it times out",
            Kind::Wait { .. } => ", where it wakes for no reason",
            Kind::Wake { .. } => ", where it wakes a thread that has not waited longest",
            _ => ", where a weak compare-exchange fails for no reason",
        };
        rest = &rest[turn.len()..];
        if let Some(next) = rest.first().and_then(|it| it.preempts) {
            text += &format!(", and is preempted before {}", line(next));
        }
        story.push(text);
    }
    if story.len() > STORY_LINES {
        let left_out = story.len() - STORY_LINES + 1;
        story.splice(..left_out, [format!("({left_out} earlier turns)")]);
    }
    story.push(format!("{} fails", name(last)));
    Schedule { turns: write_turns(&choices(events)), story }
}

#[test]
fn turns_are_read_back_and_nonsense_is_named() {
    let all = [(0, 0), (0, 0), (0, 2), (0, 2), (3, 0)].map(|(thread, way)| Choice { thread, way });
    assert_eq!(write_turns(&all)[..2], ["thread 0 steps 2", "thread 0 picks 2"]);
    assert_eq!(read_turns(&write_turns(&all)).unwrap(), all);
    assert!(read_turns(&["thread 1 steps 99999999".into()]).unwrap_err().contains("99999999"));
}
