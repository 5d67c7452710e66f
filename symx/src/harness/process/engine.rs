//! The guest's call into the engine.

use super::guest::{send, send_json};
use super::{Answer, EngineOrders, Message};
use crate::config::Config;
use crate::harness::library::Engine;
use symx_runtime::Test;
use symx_runtime::saved::Replay;
use symx_runtime::table::abi::{self, Address, Job, Reply, Request, Text};
use symx_runtime::table::{self, TABLE};

/// Has the engine explore the test, or run one saved case of it. Unless this fails, the answer has
/// been sent.
pub fn call(
    test: &'static Test,
    case: Option<&Replay>,
    config: &Config,
    orders: Option<&EngineOrders>,
) -> Result<(), String> {
    let EngineOrders { library, log } = orders.expect("the runner says where the engine is");
    let log = log.as_ref();
    let engine = Engine::load(library)?;
    // SAFETY: a guest runs one test.
    unsafe { table::prepare_thread() }?;
    let (job, start, argument) = match case {
        None => (Job::Explore, table::whole_test as *const (), test.run as usize),
        Some(case) => (Job::Replay, table::whole_case as *const (), case.address()),
    };
    let name = test.name();
    let config = crate::json::to_string(config).expect("the options were read from JSON");
    let request = Request {
        table: &TABLE,
        test: abi::Test {
            name: Text::new(&name),
            run: test.run,
            manifest_dir: Text::new(test.manifest_dir),
            file: Text::new(test.file),
            has_setup: test.has_setup(),
        },
        job,
        start: Address(start),
        argument: argument as u64,
        config: Text::new(&config),
        log: log.map_or(-1, |log| log.descriptor),
        log_filter: Text::new(log.map_or("", |log| &log.filter)),
        reply,
    };
    // SAFETY: this is the test's thread.
    unsafe { engine.run(&request) }
}

extern "C" fn reply(kind: Reply, text: Text) {
    let text = text.get();
    match kind {
        Reply::Event => send_json(&event(text)),
        Reply::Explored => send_json(&answer("Explored", text)),
        Reply::Failed => send_json(&answer("Failed", text)),
        Reply::Passed => send(&Message::Answer(Answer::Passed)),
        Reply::Error => send(&Message::Answer(Answer::Error(text.to_owned()))),
    }
}

// The engine's JSON becomes a `Message` unread, as this code is seldom optimized.

fn event(json: &str) -> String {
    format!(r#"{{"Event":{json}}}"#)
}

fn answer(variant: &str, json: &str) -> String {
    format!(r#"{{"Answer":{{"{variant}":{json}}}}}"#)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::process::guest::native_failure;
    use crate::json::to_string;
    use crate::outcome::{Event, FailureKind, Outcome};

    #[test]
    fn wrapped_replies_are_messages() {
        let failure = || Box::new(native_failure(FailureKind::Panic, "\"}".into()));
        let outcome = Box::<Outcome>::default;
        let news = || Event::Failure(failure());
        let pairs = [
            (event(&to_string(&news()).unwrap()), Message::Event(news())),
            (
                answer("Failed", &to_string(&failure()).unwrap()),
                Message::Answer(Answer::Failed(failure())),
            ),
            (
                answer("Explored", &to_string(&outcome()).unwrap()),
                Message::Answer(Answer::Explored(outcome())),
            ),
        ];
        for (wrapped, message) in pairs {
            assert_eq!(wrapped, to_string(&message).unwrap());
        }
    }
}
