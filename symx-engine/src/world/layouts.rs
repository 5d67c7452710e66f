//! Hears the `Layout` of each call of Rust's global allocator, which then runs as it is written.

use super::{Call, Registry};
use crate::ir::{Exit, Src};
use crate::machine::{Stop, Value};

const UNCHECKED: &str = "`wrong-layout` was not checked, as the global allocator is optimized or \
    lacks debug information";

/// Which global allocator the test has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocator {
    Std,
    Custom,
    /// Some of its calls may be inlined, so an address could be given out again unseen.
    Opaque,
}

pub fn register(registry: &mut Registry) {
    registry.rust("__rustc::__rust_alloc", allocate);
    registry.rust("__rustc::__rust_alloc_zeroed", allocate);
    registry.rust("__rustc::__rust_dealloc", |call| hear(call, Some("dealloc"), None));
    registry.rust("__rustc::__rust_realloc", |call| hear(call, Some("realloc"), Some(3)));
}

fn allocate(call: &mut Call) -> Result<(), Stop> {
    hear(call, None, Some(0))
}

/// A function that has a `name` is given a block first. `size` is the index of the new block's size.
fn hear(call: &mut Call, name: Option<&str>, size: Option<usize>) -> Result<(), Stop> {
    let allocator = allocator(call);
    if allocator != Allocator::Opaque {
        let align = call.number(if name.is_some() { 2 } else { 1 })?;
        if let Some(name) = name {
            let start = call.pointer(0)?;
            call.m.give_back(name, start, call.m.argument(1), align)?;
        }
        let size: Option<Value> = size.map(|index| call.m.argument(index));
        size.into_iter()
            .for_each(|size| call.m.expect_block(size, align, allocator == Allocator::Std));
    }
    call.m.decline_intercept();
    Ok(())
}

/// With no `#[global_allocator]`, each of these functions only jumps to std's.
fn allocator(call: &mut Call) -> Allocator {
    let Call { m, world, .. } = call;
    *world.allocator.get_or_insert_with(|| {
        let target = match m.code.block(m.state.pc).exit {
            Exit::Jump(Src::Imm(target)) => m.image.symbols().name(crate::ir::Addr(target)),
            _ => None,
        };
        if target.is_some_and(|name| name.starts_with("__rustc::__rdl_")) {
            Allocator::Std
        } else if m.is_unoptimized(m.state.pc) {
            Allocator::Custom
        } else {
            world.notes.insert(UNCHECKED);
            Allocator::Opaque
        }
    })
}
