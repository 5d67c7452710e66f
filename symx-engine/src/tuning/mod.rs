//! Every threshold, budget and share of the engine, each with its reason. No verdict's truth depends
//! on one: they decide how quickly it comes, and where the engine gives up.

pub mod drive;
pub mod exec;
pub mod fuzz;
pub mod image;
pub mod machine;
pub mod merge;
pub mod native;
pub mod schedule;
pub mod search;
pub mod world;
