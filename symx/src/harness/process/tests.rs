use super::*;
use crate::outcome::Stats;

const LONG: Duration = Duration::from_secs(60);

/// A shell command that sends `message` as a guest would.
fn send(message: &Message) -> String {
    format!("printf '\\n%s%s\\n' '{MARK}' '{}'", serde_json::to_string(message).unwrap())
}

fn shell(script: &str, limit: Duration) -> (Finished, Vec<Event>) {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    let mut events = Vec::new();
    let finished = supervise(command, limit, &mut |event| events.extend(event)).unwrap();
    (finished, events)
}

#[test]
fn output_is_kept_apart_from_messages() {
    let (start, answer) = (send(&Message::Started), send(&Message::Answer(Answer::Passed)));
    let (finished, _) =
        shell(&format!("echo banner; {start}; echo a; printf b >&2; {answer}"), LONG);
    assert_eq!(finished.end, End::Answered(Answer::Passed));
    assert_eq!(finished.output, "a\nb");
}

#[test]
fn events_survive_the_watchdog() {
    let event = Event::Progress(Stats { forks: 7, ..Stats::default() });
    let script = format!("{}; exec sleep 600", send(&Message::Event(event.clone())));
    let (finished, events) = shell(&script, Duration::from_secs(1));
    assert_eq!((finished.end, events), (End::Overdue, vec![event]));
}

#[test]
fn endless_output_is_capped() {
    let (finished, _) = shell("exec yes", Duration::from_millis(300));
    assert_eq!(finished.end, End::Overdue);
    assert!(finished.output.len() <= 2 * MAX_OUTPUT);
}

#[test]
#[cfg(target_os = "linux")]
fn a_death_is_noticed_and_takes_the_children_along() {
    let (finished, _) = shell("sleep 600 & echo $!; exit 3", LONG);
    assert!(matches!(finished.end, End::Died(status) if status.code() == Some(3)));
    let stat = format!("/proc/{}/stat", finished.output.trim());
    let gone = || std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"));
    assert!((0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        gone()
    }));
}
