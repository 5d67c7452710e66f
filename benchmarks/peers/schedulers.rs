//! `schedulers TOOL PROGRAM SECONDS` runs one program under loom or shuttle. It prints the seconds that
//! this took and the number of schedules.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

mod with_loom {
    use loom::{sync, thread};

    include!("../threads/programs.rs");
}

mod with_shuttle {
    use shuttle::{sync, thread};

    include!("../threads/programs.rs");
}

fn main() {
    static SCHEDULES: AtomicU64 = AtomicU64::new(0);
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [tool, name, seconds] = &arguments[..] else { panic!("expected TOOL PROGRAM SECONDS") };
    let limit = Some(Duration::from_secs(seconds.parse().expect("a number of seconds")));
    let all = if tool == "loom" { with_loom::ALL } else { with_shuttle::ALL };
    let program = all.iter().find(|it| it.0 == name).expect("a program's name").1;
    let counted = move || {
        SCHEDULES.fetch_add(1, Relaxed);
        program();
    };
    let started = Instant::now();
    if tool == "loom" {
        let mut model = loom::model::Builder::new();
        model.max_duration = limit;
        model.check(counted);
    } else {
        let mut config = shuttle::Config::new();
        (config.max_time, config.silence_warnings) = (limit, true);
        config.max_steps = shuttle::MaxSteps::ContinueAfter(1000);
        let every_schedule = shuttle::scheduler::DfsScheduler::new(None, false);
        shuttle::Runner::new(every_schedule, config).run(counted);
    }
    println!("{} {}", started.elapsed().as_secs_f64(), SCHEDULES.load(Relaxed));
}
