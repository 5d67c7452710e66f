//! Uses symx as a user would, through real processes and real packages.
#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

mod allocators;
mod cache;
mod commands;
mod coverage;
mod deep;
mod docs;
mod engine;
mod environment;
mod examples;
mod install;
mod interposing;
mod log;
mod options;
mod processes;
mod regressions;
mod scale;
mod scan;
mod schedules;
mod scripts;
mod stubs;
mod support;
mod trial;
mod verdicts;
