//! The programs that loom and shuttle run too.

use symx::symbolic_test;

mod programs {
    use std::{sync, thread};

    include!("../threads/programs.rs");
}

//= proved
#[symbolic_test(schedules = "all")]
fn atomic_counter() {
    programs::ALL[0].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn locked_counter() {
    programs::ALL[1].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn exchange_loop() {
    programs::ALL[2].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn message_passing() {
    programs::ALL[3].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn spin_lock() {
    programs::ALL[4].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn condition_variable() {
    programs::ALL[5].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn readers_and_a_writer() {
    programs::ALL[6].1();
}

//= proved
#[symbolic_test(schedules = "all")]
fn two_senders() {
    programs::ALL[7].1();
}
